package sheet

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/tadka/tadka/shared/value"
)

// spelling is a number's text, rewritten for each decimal mark that fits it.
type spelling struct {
	byPoint, byComma string
	// shows is the mark, if only one fits.
	shows    habit
	currency string
}

// Digits are grouped in threes, or in twos before the last three, as in India.
var (
	pointSyntax = regexp.MustCompile(`^(\d*|[1-9]\d{0,2}([, ']\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?([eE][+-]?\d{1,4})?$`)
	commaSyntax = regexp.MustCompile(`^(\d*|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?([eE][+-]?\d{1,4})?$`)

	typography = strings.NewReplacer("\u2212", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "\u2019", "'")
	fromPoint  = strings.NewReplacer(",", "", " ", "", "'", "")
	fromComma  = strings.NewReplacer(".", "", " ", "", "'", "", ",", ".")
)

func (c *column) spell(text string) (s spelling) {
	switch mark, ok := plain(text); {
	case ok && mark == 0:
		return spelling{byPoint: text, byComma: text}
	case ok && mark == '.':
		return spelling{byPoint: text, shows: point}
	case ok:
		return spelling{byComma: strings.Replace(text, ",", ".", 1), shows: comma}
	}
	text = strings.TrimFunc(typography.Replace(width.Fold.String(text)), s.isAround)
	sign := ""
	switch last := len(text) - 1; {
	case last < 1:
	case text[0] == '(' && text[last] == ')':
		sign, text = "-", text[1:last]
	case text[0] == '-' || text[0] == '+':
		sign, text = text[:1], text[1:]
	case text[last] == '-':
		sign, text = "-", text[:last]
	}
	if text = strings.TrimFunc(text, s.isAround); pointSyntax.MatchString(text) {
		s.byPoint = sign + fromPoint.Replace(text)
	}
	if commaSyntax.MatchString(text) {
		s.byComma = sign + fromComma.Replace(text)
	}
	switch {
	case s.byPoint != "" && s.byComma == "":
		s.shows = point
	case s.byPoint == "" && s.byComma != "":
		s.shows = comma
	case c.Type.Kind != value.KindInteger || strings.HasSuffix(text, "000"):
	case strings.Contains(text, ","): // only as thousands is 1,234 an integer
		s.shows = point
	case strings.Contains(text, ".") && !c.PointIsUsual:
		s.shows = comma
	}
	return s
}

// isAround says whether r may stand around a number, and notes a currency's sign.
func (s *spelling) isAround(r rune) bool {
	if unicode.Is(unicode.Sc, r) && s.currency == "" {
		s.currency = string(r)
		return true
	}
	return r == ' '
}

// plain recognises the common case quickly: digits with at most one mark, which
// cannot be for thousands.
func plain(text string) (mark byte, ok bool) {
	text = strings.TrimPrefix(text, "-")
	for i := range len(text) {
		switch b, after := text[i], len(text)-i-1; {
		case '0' <= b && b <= '9':
		case (b == '.' || b == ',') && mark == 0 && after != 3 && after != 0:
			mark = b
		default:
			return 0, false
		}
	}
	return mark, text != ""
}

func (c *column) number(text string) (value.Value, error) {
	if mark, ok := plain(text); ok && (mark == 0 || mark == '.' && c.habit == point && c.Decimal != "comma") {
		if n, err := value.ParseNumber(text); err == nil {
			return n, nil
		}
	}
	s := c.spell(text)
	if s.currency != "" {
		if c.currency != "" && c.currency != s.currency {
			return nil, ambiguityError{fmt.Errorf("is in another currency than the %s above it; read the column as a string", c.currency)}
		}
		c.currency = s.currency
	}
	mark := s.shows
	switch c.habit |= s.shows; {
	case s.byPoint == s.byComma:
	case c.Decimal == "point":
		mark = point
	case c.Decimal == "comma":
		mark = comma
	case c.habit == point|comma && (c.leaned || mark == 0):
		return nil, ambiguityError{errors.New("is in a column that has both decimal points and decimal commas; set decimal to point or comma")}
	case mark != 0:
	case c.habit == 0 && c.PointIsUsual && strings.Contains(text, "."):
		c.habit, c.leaned = point, true
	case c.habit == 0:
		return nil, ambiguityError{fmt.Errorf("could be %s or %s; set decimal to point or comma", s.byPoint, s.byComma)}
	default:
		mark, c.leaned = c.habit, true
	}
	digits := s.byPoint
	if mark == comma {
		digits = s.byComma
	}
	if digits == "" && s.shows != 0 {
		return nil, fmt.Errorf("is not a number with a decimal %s, which the decimal setting asks for", c.Decimal)
	}
	n, err := value.ParseNumber(digits)
	if err != nil {
		return nil, c.unfit()
	}
	return n, nil
}
