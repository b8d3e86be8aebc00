package recipe_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/recipe/internal/fixture"
)

// The files in testdata/format1 and these hashes come from the release that
// defined format 1. Stored jobs reference them, so they must not be regenerated.
func TestPlanEncodingMatchesFormat1(t *testing.T) {
	project, diagnostics := recipe.Load(fixture.Archived(t, "testdata/format1/project.txtar"), "", fixture.Catalog)
	if diagnostics.HasErrors() {
		t.Fatal(diagnostics)
	}
	for _, test := range []struct {
		file, expectedHash string
		compiled           *plan.Plan
	}{
		{"orders.plan", "5951c5a77607b6f3423c498feda0ba36", project.Plans["orders"]},
		{"outline.plan", "9c4ac3c016bcf59d5c2db4cb53d0f98e", project.Plans["orders"].Outline()},
	} {
		t.Run(test.file, func(t *testing.T) {
			expected, err := os.ReadFile("testdata/format1/" + test.file)
			if err != nil {
				t.Fatal(err)
			}
			if !bytes.Equal(test.compiled.Encode(), expected) {
				t.Errorf("Encode() = %s, expected %s", test.compiled.Encode(), expected)
			}
			decoded, err := recipe.Decode(expected, fixture.Catalog)
			if err != nil {
				t.Fatal(err)
			}
			if test.compiled.Hash != test.expectedHash || decoded.Hash != test.expectedHash {
				t.Errorf("compiled hash = %s, decoded hash = %s, expected %s", test.compiled.Hash, decoded.Hash, test.expectedHash)
			}
			diff := cmp.Diff(test.compiled, decoded, samePlans)
			if diff != "" {
				t.Errorf("decoded plan differs from compiled plan: %s", diff)
			}
		})
	}
}
