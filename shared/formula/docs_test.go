package formula

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

const (
	manual    = "../../docs/formulas.md"
	generated = "<!-- The rest of this page is generated: TADKA_UPDATE=1 go test ./shared/formula -->\n"
)

func TestEveryDeclarationsExample(t *testing.T) {
	for _, s := range sections() {
		for _, d := range s.decls {
			holds(t, newEnv(), d.example)
			src, _, _ := strings.Cut(d.example, " → ")
			if !slices.ContainsFunc(declare(d).names, func(name string) bool { return strings.Contains(src, name) }) || d.help == "" {
				t.Errorf("%s needs help, and an example that uses it", d.signature)
			}
			if _, problems := check(t, src); len(problems) > 0 {
				t.Errorf("%s: the checker says %v", src, problems[0])
			}
		}
	}
}

func TestManualsExamples(t *testing.T) {
	for _, example := range recorded(t, manual) {
		holds(t, newEnv(), example)
	}
}

func TestManualIsCurrent(t *testing.T) {
	have, err := os.ReadFile(manual)
	if err != nil {
		t.Fatal(err)
	}
	written, _, _ := strings.Cut(string(have), generated)
	var page strings.Builder
	page.WriteString(written + generated)
	cell := strings.NewReplacer("|", `\|`).Replace
	for _, s := range sections() {
		fmt.Fprintf(&page, "\n### %s\n\n| Name | On | Does | Example |\n|---|---|---|---|\n", s.title)
		for _, d := range s.decls {
			m := declare(d)
			src, result, _ := strings.Cut(d.example, " → ")
			fmt.Fprintf(&page, "| %s | %s | %s | `%s` → `%s` |\n", cell(usageOf(m)), strings.ReplaceAll(m.receiver, "|", ", "), cell(d.help), cell(src), cell(result))
		}
	}
	if os.Getenv("TADKA_UPDATE") != "" {
		if err := os.WriteFile(manual, []byte(page.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if string(have) != page.String() {
		t.Error("docs/formulas.md is stale; run this test with TADKA_UPDATE=1")
	}
}

func usageOf(m *method) string {
	usage := m.names[0]
	if params := m.signature[strings.Index(m.signature, "(") : strings.Index(m.signature, ")")+1]; params != "()" {
		usage += params
	}
	if m.needsBlock {
		usage += " {…}"
	} else if m.yields != nil {
		usage += " {…}?"
	}
	return "`" + strings.Join(append([]string{usage}, m.names[1:]...), "`, `") + "`"
}
