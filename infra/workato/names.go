package workato

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/tadka/tadka/shared/formula"
	"github.com/tadka/tadka/shared/value"
)

var (
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	camelHump  = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	word       = regexp.MustCompile(`[a-z0-9]+`)
)

// slug joins the words of a title, in lower-case ASCII, as far as they fit a name.
func slug(title, separator string) (name string) {
	title = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, norm.NFD.String(strings.TrimSuffix(title, "__c")))
	const longest = 48
	for _, w := range word.FindAllString(strings.ToLower(camelHump.ReplaceAllString(title, "$1 $2")), -1) {
		if name == "" {
			name = w[:min(len(w), longest)]
		} else if len(name)+len(w) < longest {
			name += separator + w
		} else {
			break
		}
	}
	return name
}

// names gives out each name once.
type names map[string]int

func (taken names) claim(base, separator string) string {
	name := base
	for taken[name] > 0 {
		taken[base]++
		name = base + separator + strconv.Itoa(taken[base])
	}
	taken[name] = 1
	return name
}

// formulaNames starts with the names that formulas already have.
func formulaNames() names {
	taken := names{}
	for name := range strings.FieldsSeq("trigger vars props job loop error now today skip clear uuid workato html identifier format lookup value") {
		taken[name] = 1
	}
	return taken
}

// claimName gives a name that a formula can read.
func (taken names) claimName(title, otherwise string) string {
	name := cmp.Or(slug(title, "_"), otherwise)
	if f, err := formula.Parse(name); err != nil || len(f.Reads()) != 1 || !identifier.MatchString(name) {
		name = otherwise + "_" + name
	}
	return taken.claim(name, "_")
}

var dottedFields sync.Map

// dotted says whether record.name reads the field even if it is absent, when a method of that name would answer.
func dotted(name string) bool {
	known, ok := dottedFields.Load(name)
	if !ok {
		known = false
		if f, err := formula.Parse("r." + name); err == nil && identifier.MatchString(name) {
			v, err := f.Eval(formula.Fixed{Names: value.NewRecord().Set("r", value.NewRecord())})
			known = v == nil && err == nil
		}
		dottedFields.Store(name, known)
	}
	return known.(bool)
}

func singular(list string) string {
	switch {
	case strings.HasSuffix(list, "ies"):
		return strings.TrimSuffix(list, "ies") + "y"
	case strings.HasSuffix(list, "s") && !strings.HasSuffix(list, "ss") && !strings.HasSuffix(list, "us"):
		return strings.TrimSuffix(list, "s")
	}
	return "item"
}
