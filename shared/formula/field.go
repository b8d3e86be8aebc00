package formula

import (
	"fmt"
	"slices"
	"strings"
)

// absenceRule says what record.name means when the record has no such field and name is not a record method
// that needs no argument.
type absenceRule uint8

const (
	// absentIsNil reads an absent field.
	absentIsNil absenceRule = iota
	// absentIsMethod calls the method, and fails if there is none.
	absentIsMethod
	// absentIsAmbiguous fails, because the formula could mean a field or a method.
	absentIsAmbiguous
)

var (
	// methodOnlyNames are methods of Ruby's Hash, and conversions, that are not plausible as field names.
	methodOnlyNames = strings.Fields(`as_json assert_valid_keys assoc chunk_while collect collect_concat compare_by_identity deconstruct_keys
		deep_dup deep_merge deep_transform_keys deep_transform_values default_proc delete_if dig drop_while each_cons each_entry each_key
		each_slice each_value each_with_index each_with_object enum_for except fetch_values filter_map find_all find_index flat_map
		grep grep_v index_by index_with inject instance_values instance_variables itself keep_if max_by min_by minmax minmax_by
		nested_under_indifferent_access presence_in rassoc reduce rehash reverse_each reverse_merge reverse_update slice_after slice_before
		slice_when take_while tally tap then to_enum to_options to_proc to_set transform_keys transform_values uniq values_at with_defaults
		with_index yield_self to_i to_f to_d to_csv to_sym to_yaml upcase downcase capitalize titleize strip smart_join from_json parse_json
		encode_base64 singleton_class singleton_methods public_methods private_methods protected_methods instance_variable_names with_options
		public_send untaint untrust`)
	// ambiguousNames are plausible as field names, and are also methods of Hash that give a result with no argument.
	ambiguousNames = strings.Fields("count size first sort min max entries")
	// fieldFirstNames are the other methods of Hash. They are common field names, or have no use without an argument.
	fieldFirstNames = strings.Fields(`sum chain chunk class clear clone cycle default delete detect display drop dup excluding
		extend fetch filter find freeze group_by hash including key lazy map merge method methods object_id partition pick pluck reject
		replace select send shift slice sort_by store take try update without zip`)
	// pairMethodNames are the list methods that apply to a record's [key, value] pairs even without a block.
	pairMethodNames = strings.Fields(`count size first sum take drop sort min max minmax entries each_with_index each_slice each_cons
		map collect zip tally uniq reduce inject all? none? one? many?`)
	nilTestNames = strings.Fields("presence present? blank? nil? is_true? is_not_true?")
)

// assignAbsenceRules sets the absence rule of each call under root.
func assignAbsenceRules(root *node) {
	consumers := map[*node]*node{} // from a receiver, a condition or a left operand to its parent
	root.walk(func(n *node) bool {
		consumers[n.left] = n
		if n.op == opCall && n.mayBeField() {
			n.absence = getAbsenceRule(n, consumers[n])
		}
		return true
	})
}

// getAbsenceRule classifies the call n. consumer is the node that n is the left side of, or nil.
func getAbsenceRule(n, consumer *node) absenceRule {
	receiver, isAmbiguous := n.left, slices.Contains(ambiguousNames, n.name)
	isComputed := receiver.op == opCall && slices.ContainsFunc(receiver.methods, func(m *method) bool { return m.result == "record" })
	switch {
	case receiver.op == opName && receiver.name == "vars": // a variable may have any name, and is nil until it is set
		return absentIsNil
	case slices.Contains(methodOnlyNames, n.name), receiver.op == opHash && (receiver.shape != nil || n.methods != nil):
		return absentIsMethod
	case !isAmbiguous && !slices.Contains(fieldFirstNames, n.name):
		return absentIsNil
	case receiver.op == opHash, isComputed && (receiver.block != nil || receiver.name == "tally"):
		return absentIsMethod
	case !isAmbiguous || consumer.isNilTest():
		return absentIsNil
	case isComputed, consumer != nil && consumer.name == "to_h", n.name == "sort" && receiver.op != opName:
		return absentIsAmbiguous
	}
	return absentIsNil
}

// isNilTest reports whether n handles nil on its left side.
func (n *node) isNilTest() bool {
	return n != nil && (n.safe || slices.Contains([]op{opOr, opAnd, opNot, opIf}, n.op) || n.op == opCall && slices.Contains(nilTestNames, n.name))
}

// readsAbsentField reports whether n is nil on a record that lacks the field. m is the record method of that name, or nil.
func (n *node) readsAbsentField(m *method) bool {
	return n.mayBeField() && !m.standsAlone() && n.absence == absentIsNil
}

// findPairMethod returns the list method that n applies to a record's [key, value] pairs, or nil.
func (n *node) findPairMethod() *method {
	if n.block == nil && !slices.Contains(pairMethodNames, n.name) {
		return nil
	}
	return pick(n.methods, isList)
}

func describeAmbiguity(name string) string {
	return fmt.Sprintf("the record has no field %[1]s; write [%[1]q] for a field that may be absent, or to_a.%[1]s for the method", name)
}
