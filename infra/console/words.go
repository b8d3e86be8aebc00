package console

import (
	"cmp"
	"fmt"
	"html/template"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/text"
)

func (c *console) functions() template.FuncMap {
	return template.FuncMap{
		"asset":    func(name string) string { return "/assets/" + name + "?v=" + assetsVersion() },
		"link":     func(parts ...string) address { return address{path: strings.Join(parts, "")} },
		"zone":     c.zone,
		"clock":    c.formatClock,
		"instant":  c.instant,
		"relative": func(t time.Time) string { return relative(t.Sub(c.now())) },
		"took": func(j *ops.Job) string {
			if j.StartedAt.IsZero() {
				return ""
			}
			return brief(j.Duration(c.now()))
		},
		"can":        func(a ops.Action, s job.Status) bool { return slices.Contains(a.Statuses(), s) },
		"duration":   brief,
		"number":     number,
		"plural":     plural,
		"sentence":   sentence,
		"shortID":    shortID,
		"clip":       clip,
		"cell":       c.formatCell,
		"submission": renderSubmissionField,
		"names":      newNameList,
		"pathParts":  func(name string) []string { return strings.SplitAfter(name, "/") },
		"hasPlan":    func(name string) bool { return c.Ops.Client.GetPlan(name) != nil },
		"trimQuotes": func(text string) string { return strings.Trim(text, `"`) },
		"contains":   slices.Contains[[]string],
		"add":        func(a, b int) int { return a + b },
		"list":       func(items ...string) []string { return items },
		"passes":     func(passes []int) string { return job.FormatStepRun("", passes) },
	}
}

var assetsVersion = sync.OnceValue(func() string {
	hash := xxhash.New()
	names, _ := fs.Glob(files, "assets/*") // embedded files can always be read
	for _, name := range names {
		data, _ := files.ReadFile(name)
		_, _ = hash.Write(data)
	}
	return strconv.FormatUint(hash.Sum64(), 36)
})

// zone is the project's, in which every time is shown and read.
func (c *console) zone() *time.Location {
	if plans := c.Ops.Client.ListPlans(); len(plans) > 0 {
		return cmp.Or(plans[0].Zone, time.UTC)
	}
	return time.UTC
}

func (c *console) now() time.Time { return c.Ops.Clock.Now().In(c.zone()) }

func (c *console) formatClock(t time.Time) string {
	return t.In(c.zone()).Format("2 Jan 2006, 15:04:05")
}

func (c *console) instant(t time.Time) string {
	return t.In(c.zone()).Format("2006-01-02 15:04:05.000")
}

// brief writes a duration to two or three figures.
func brief(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return "<1 ms"
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	case d < day:
		return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%d d %d h", d/day, d%day/time.Hour)
}

// relative says how far off a time is.
func relative(ahead time.Duration) string {
	var words string
	switch d := ahead.Abs(); {
	case d < time.Minute && ahead <= 0:
		return "just now"
	case d < time.Minute:
		words = fmt.Sprintf("%d s", d/time.Second)
	case d < time.Hour:
		words = fmt.Sprintf("%d min", d/time.Minute)
	case d < 48*time.Hour:
		words = fmt.Sprintf("%d h", d/time.Hour)
	default:
		words = fmt.Sprintf("%d days", d.Round(24*time.Hour)/(24*time.Hour))
	}
	if ahead > 0 {
		return "in " + words
	}
	return words + " ago"
}

// number groups the digits of a count.
func number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", number(n/1000), n%1000)
}

func plural(n int, one string) string {
	switch {
	case n == 1:
		return "1 " + one
	case strings.HasSuffix(one, "y"):
		return number(n) + " " + strings.TrimSuffix(one, "y") + "ies"
	case strings.HasSuffix(one, "s"):
		return number(n) + " " + one + "es"
	}
	return number(n) + " " + one + "s"
}

// sentence starts a word or a message with a capital.
func sentence(words any) string {
	text := fmt.Sprint(words)
	if first, size := utf8.DecodeRuneInString(text); size > 0 {
		return string(unicode.ToUpper(first)) + text[size:]
	}
	return text
}

// shortID is the end of an id, which is where ids differ.
func shortID(id string) string { return id[max(0, len(id)-10):] }

// clip is text.TruncateBytes with the argument order of a template pipeline.
func clip(maxBytes int, s string) string { return text.TruncateBytes(s, maxBytes) }

// nameList is the first few of some recipes, and a link to the others.
type nameList struct {
	Names     []string
	MoreCount int
	More      address
}

// newNameList keeps limit of names. The recipe list has all of them when its parameter is set to subject.
func newNameList(names []string, limit int, parameter, subject string) nameList {
	return nameList{names[:min(len(names), limit)], max(0, len(names)-limit), address{path: "/"}.With(parameter, subject)}
}
