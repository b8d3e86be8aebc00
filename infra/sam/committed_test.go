package sam_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/infra/sam"
	"github.com/tadka/tadka/shared/recipe"
)

func TestCommittedTemplateIsCurrent(t *testing.T) {
	t.Parallel()
	const root = "../.."
	project, findings := recipe.Load(os.DirFS(root), "", host.Catalog())
	if findings.HasErrors() {
		t.Fatal(findings)
	}
	want, err := sam.Template(project, "")
	must(t, err)
	path := filepath.Join(root, sam.TemplateFile)
	if os.Getenv("TADKA_UPDATE") != "" {
		must(t, os.WriteFile(path, want, 0o644))
	}
	if got, err := os.ReadFile(path); !bytes.Equal(got, want) {
		t.Errorf("%s is not what functions/ builds (%v); TADKA_UPDATE=1 rewrites it", sam.TemplateFile, err)
	}
}
