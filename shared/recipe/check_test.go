package recipe_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/recipe/internal/fixture"
	"github.com/tadka/tadka/shared/source"
)

func printed(findings source.Diagnostics) string {
	var out bytes.Buffer
	findings.Write(&out)
	return out.String()
}

// Each project in testdata/check has its findings beside it. TADKA_UPDATE=1 rewrites them.
func TestFindings(t *testing.T) {
	paths, _ := filepath.Glob("testdata/check/*.txtar")
	if len(paths) == 0 {
		t.Fatal("there are no projects to check")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			_, findings := recipe.Load(fixture.Archived(t, path), "", fixture.Catalog)
			golden := strings.TrimSuffix(path, ".txtar") + ".golden"
			if os.Getenv("TADKA_UPDATE") != "" {
				if err := os.WriteFile(golden, []byte(printed(findings)), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(golden)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(string(want), printed(findings)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestFindingsAsJSON(t *testing.T) {
	_, findings := recipe.Load(fixture.Files(map[string]string{"a": "trigger: function\nsteps:\n  - log: é ${jbo}\n"}), "", fixture.Catalog)
	got, _ := json.Marshal(findings)
	want := `[{"file":"functions/a/recipe.yaml","line":3,"column":14,"severity":"error","message":"there is nothing named jbo; did you mean job?"}]`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
}
