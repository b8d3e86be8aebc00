package formula

import (
	"strings"

	"github.com/tadka/tadka/shared/value"
)

// Kinds that never leave this package.
const (
	kindDuration value.Kind = "duration"
	kindRange    value.Kind = "range"
	kindRegex    value.Kind = "regex"
	// kindNumber is the type of what may be an integer or a decimal.
	kindNumber value.Kind = "number"
	// kindText is the type of what may be a string or HTML.
	kindText value.Kind = "piece of text"
)

// kinds is a set of kinds.
type kinds uint32

const (
	isNull kinds = 1 << iota
	isBoolean
	isInteger
	isDecimal
	isString
	isBinary
	isDate
	isTime
	isList
	isRecord
	isFile
	isHTML
	isDuration
	isRange
	isRegex
	isOther

	isAny    = isOther<<1 - 1
	isNumber = isInteger | isDecimal
	isText   = isString | isHTML
)

var kindNames = [...]value.Kind{
	value.KindNull, value.KindBoolean, value.KindInteger, value.KindDecimal, value.KindString, value.KindBytes,
	value.KindDate, value.KindTime, value.KindList, value.KindRecord, value.KindFile, value.KindHTML,
	kindDuration, kindRange, kindRegex,
}

func kindsOf(v value.Value) kinds {
	switch v.(type) {
	case nil:
		return isNull
	case value.String:
		return isString
	case value.Int:
		return isInteger
	case value.Decimal:
		return isDecimal
	case value.List:
		return isList
	case *value.Record:
		return isRecord
	}
	return kindsNamed(v.Kind())
}

func kindsNamed(name value.Kind) kinds {
	for i, known := range kindNames {
		if known == name {
			return 1 << i
		}
	}
	if name == kindNumber {
		return isNumber
	}
	if name == kindText {
		return isText
	}
	return isOther
}

// parseKinds reads a declaration's "string|regex". HTML will do for a string,
// and a range for a list.
func parseKinds(words string) (set kinds) {
	for word := range strings.SplitSeq(words, "|") {
		switch word {
		case "any", "self":
			set |= isAny
		case "string":
			set |= isText
		case "list":
			set |= isList | isRange
		default:
			set |= kindsNamed(value.Kind(word))
		}
	}
	return set
}

// phrase names a kind in a sentence.
func phrase(kind value.Kind) string {
	switch kind {
	case value.KindNull:
		return "nil"
	case value.KindBytes:
		return "binary data"
	case value.KindHTML:
		return "HTML"
	case value.KindInteger, value.KindIdentifier:
		return "an " + string(kind)
	}
	return "a " + string(kind)
}

func phraseOf(v value.Value) string { return phrase(value.KindOf(v)) }

// phrases names a declaration's "string|regex" in a sentence.
func phrases(words string) string {
	list := strings.Split(words, "|")
	for i, word := range list {
		list[i] = phrase(value.Kind(word))
	}
	return strings.Join(list, " or ")
}
