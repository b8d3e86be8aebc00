package workato_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// damaged is a tree with some of its parts gone, or of another shape.
func damaged(v any, random *rand.Rand) any {
	if random.IntN(25) == 0 {
		return []any{nil, "", "x", 0, []any{}, []any{"x"}, map[string]any{}, "=1"}[random.IntN(8)]
	}
	switch v := v.(type) {
	case []any:
		for i := range v {
			v[i] = damaged(v[i], random)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			v[key] = damaged(v[key], random)
		}
	}
	return v
}

func TestDamagedExportsStillPassCheck(t *testing.T) {
	archives, err := filepath.Glob("testdata/*.txtar")
	must(t, err)
	for _, path := range archives {
		archive, err := txtar.ParseFile(path)
		must(t, err)
		export := t.TempDir()
		for seed := range uint64(8) {
			random := rand.New(rand.NewPCG(seed, 1))
			for _, f := range archive.Files {
				var tree any
				if strings.HasSuffix(f.Name, ".json") && json.Unmarshal([]byte(expand(string(f.Data))), &tree) == nil {
					write(t, export, fmt.Sprint(seed, "/", f.Name), asJSON(damaged(tree, random)))
				}
			}
		}
		for _, r := range translate(t, export).Report.Recipes {
			if len(r.Errors) > 0 {
				t.Errorf("%s: %s", path, r.Errors[0])
			}
		}
	}
}
