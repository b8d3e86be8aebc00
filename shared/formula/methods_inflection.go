package formula

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"

	"github.com/tadka/tadka/shared/value"
)

func listInflectionMethods() []decl {
	return []decl{
		{"string.upcase() string", "In upper case.", `"straße".upcase → "STRASSE"`, onText(convertToUpper)},
		{"string.downcase() string", "In lower case.", `"ÉA".downcase → "éa"`, onText(convertToLower)},
		{"string.swapcase() string", "With the case of each letter reversed.", `"aB".swapcase → "Ab"`, onText(swapCase)},
		{"string.capitalize() string", "With the first letter in upper case and the rest in lower case.", `"ada KING".capitalize → "Ada king"`, onText(capitalize)},
		{"string.upcase_first() string", "With the first letter in upper case.", `"ada KING".upcase_first → "Ada KING"`, onText(func(s string) string { return mapFirstCharacter(s, convertToUpper) })},
		{"string.titleize,titlecase() string", "With each word capitalized.", `"sales_order line-item".titleize → "Sales Order Line Item"`, onText(titleize)},
		{"string.humanize() string", "A field's name as words.", `"sales_order_id".humanize → "Sales order"`, onText(humanize)},
		{"string.underscore() string", "In snake case.", `"HTTPStatusCode".underscore → "http_status_code"`, onText(underscore)},
		{"string.dasherize() string", "With hyphens for underscores.", `"a_b".dasherize → "a-b"`, onText(strings.NewReplacer("_", "-").Replace)},
		{"string.camelize,camelcase(string?) string", "In camel case; with `:lower`, starting in lower case.", `"sales_order".camelize(:lower) → "salesOrder"`, camelize},
		{"string.parameterize(separator: string) string", "As a slug for a URL.", `"Crème Brûlée!".parameterize → "creme-brulee"`, parameterize},
		{"string.transliterate() string", "In ASCII, with `?` for what has no near letter.", `"Łódź".transliterate → "Lodz"`, onText(transliterate)},
		{"string.pluralize(integer?) string", "The English plural, unless the given count is 1.", `"company".pluralize → "companies"`, func(c call) value.Value {
			if c.intArg(0, 0) == 1 {
				return value.String(c.text())
			}
			return value.String(inflect(c.text(), true))
		}},
		{"string.singularize() string", "The English singular.", `"addresses".singularize → "address"`, onText(func(s string) string { return inflect(s, false) })},
	}
}

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf })
}

func convertToUpper(s string) string {
	if isASCII(s) {
		return strings.ToUpper(s)
	}
	return cases.Upper(language.Und).String(s)
}

func convertToLower(s string) string {
	if isASCII(s) {
		return strings.ToLower(s)
	}
	return cases.Lower(language.Und, cases.HandleFinalSigma(false)).String(s)
}

func swapCase(s string) string {
	var out strings.Builder
	for character := range strings.SplitSeq(s, "") {
		swapped := convertToLower(character)
		if swapped == character {
			swapped = convertToUpper(character)
		}
		out.WriteString(swapped)
	}
	return out.String()
}

func mapFirstCharacter(s string, convert func(string) string) string {
	end := runeOffset(s, 1)
	return convert(s[:end]) + s[end:]
}

func capitalize(s string) string {
	end := runeOffset(s, 1)
	if isASCII(s[:end]) {
		return strings.ToUpper(s[:end]) + convertToLower(s[end:])
	}
	return cases.Title(language.Und).String(s[:end]) + convertToLower(s[end:])
}

func humanize(s string) string {
	return capitalize(strings.ReplaceAll(strings.TrimSuffix(strings.TrimLeft(s, "_"), "_id"), "_", " "))
}

var (
	camelHead     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\p{Ll}\d]+`) })
	camelBoundary = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[_/][\pL\d]*`) })
)

func camelize(c call) value.Value {
	s := c.text()
	c.spend(len(s))
	switch style := c.textArg(0, "upper"); style {
	case "upper":
		s = camelHead().ReplaceAllStringFunc(s, capitalize)
	case "lower":
		s = mapFirstCharacter(s, convertToLower)
	default:
		c.fail("%s takes :upper or :lower, not %q", c.node.name, style)
	}
	return value.String(camelBoundary().ReplaceAllStringFunc(s, func(word string) string {
		if word[0] == '/' {
			return "::" + capitalize(word[1:])
		}
		return capitalize(word[1:])
	}))
}

func parameterize(c call) value.Value {
	separator := c.option("separator", "-")
	words := c.fields(strings.ToLower(transliterate(c.text())), func(r rune) bool {
		return string(r) == separator || r != '_' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	return c.join(words, value.String(separator))
}

var (
	uncountableNouns = strings.Fields("equipment information rice money species series fish sheep jeans police news")
	// nounEndings are singular/plural suffixes, the most specific first. ^ anchors a suffix to the start of the text.
	nounEndings = strings.Fields(`person/people man/men child/children move/moves movie/movies zombie/zombies shoe/shoes database/databases
		quiz/quizzes ^ox/oxen ^mouse/mice ^louse/lice matrix/matrices vertex/vertices index/indices ^axis/axes ^testis/testes octopus/octopi
		virus/viri alias/aliases status/statuses bus/buses buffalo/buffaloes tomato/tomatoes analysis/analyses basis/bases crisis/crises
		diagnosis/diagnoses prognosis/prognoses synopsis/synopses thesis/theses tum/ta ium/ia hive/hives tive/tives ife/ives lf/lves rf/rves
		ay/ays ey/eys iy/iys oy/oys quy/quies uy/uys y/ies x/xes ch/ches ss/sses sh/shes`)
)

// inflect returns the plural of the last word of s if isPlural, and its singular otherwise.
func inflect(s string, isPlural bool) string {
	hasSuffix := func(suffix string) bool {
		return len(s) >= len(suffix) && strings.EqualFold(s[len(s)-len(suffix):], suffix)
	}
	lastWord := s[strings.LastIndexAny(s, " -")+1:]
	if s == "" || slices.Contains(uncountableNouns, strings.ToLower(lastWord)) {
		return s
	}
	for _, pair := range nounEndings {
		pair, isAnchored := strings.CutPrefix(pair, "^")
		from, to, _ := strings.Cut(pair, "/")
		if !isPlural {
			from, to = to, from
		}
		if hasSuffix(to) && (!isAnchored || len(s) == len(to)) {
			return s
		}
		if hasSuffix(from) && (!isAnchored || len(s) == len(from)) {
			sharedLength := 0
			for sharedLength < min(len(from), len(to)) && from[sharedLength] == to[sharedLength] {
				sharedLength++
			}
			return s[:len(s)-len(from)+sharedLength] + to[sharedLength:]
		}
	}
	switch {
	case isPlural && !hasSuffix("s"):
		return s + "s"
	case !isPlural && hasSuffix("oes"):
		return s[:len(s)-len("es")]
	case !isPlural && hasSuffix("s"):
		return s[:len(s)-len("s")]
	}
	return s
}

func underscore(s string) string {
	s = strings.ReplaceAll(s, "::", "/")
	var out strings.Builder
	var before rune
	for i, r := range s {
		_, size := utf8.DecodeRuneInString(s[i:])
		after, _ := utf8.DecodeRuneInString(s[i+size:])
		if unicode.IsUpper(r) && (unicode.IsLower(before) || unicode.IsDigit(before) || unicode.IsUpper(before) && unicode.IsLower(after)) {
			out.WriteByte('_')
		}
		if before = r; r == '-' {
			r = '_'
		}
		out.WriteRune(unicode.ToLower(r))
	}
	return out.String()
}

func titleize(s string) string {
	inWord := false
	return strings.Map(func(r rune) rune {
		starts := !inWord
		if inWord = unicode.In(r, unicode.L, unicode.N, unicode.M) || inWord && strings.ContainsRune("'’`", r); starts {
			return unicode.ToTitle(r)
		}
		return r
	}, humanize(underscore(s)))
}

func transliterate(s string) string {
	// These letters are not a base letter and an accent, so decomposing leaves them.
	const letters, spellings = "ßÆæŒœØøĐđÐðÞþŁłıĦħ×‘’“”–—", `ss AE ae OE oe O o D d D d Th th L l i H h x ' ' " " - -`
	from, to := []rune(letters), strings.Fields(spellings)
	var out strings.Builder
	for _, r := range norm.NFKD.String(s) {
		if r < utf8.RuneSelf {
			out.WriteRune(r)
		} else if i := slices.Index(from, r); i >= 0 {
			out.WriteString(to[i])
		} else if !unicode.Is(unicode.Mn, r) {
			out.WriteByte('?')
		}
	}
	return out.String()
}
