package simulation

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A sourceMutation replaces text in a file, relative to this directory.
type sourceMutation struct{ path, original, replacement string }

// TestOracleCatchesWrongMatching rebuilds the oracle with the matcher replaced
// by each of two simpler ones, and expects it to find a wrong effect.
func TestOracleCatchesWrongMatching(t *testing.T) {
	const matcher = "../journal/matcher.go"
	noConflicts := sourceMutation{matcher, "conflict.Verdict == Conflict {", "false {"}
	for name, mutations := range map[string][]sourceMutation{
		"by position": {
			{"../interpreter/identity.go", "journal.CombineHashes(itemHash, occurrences[itemHash])", "uint64(index)"},
			{matcher, "return record.InputHash == q.InputHash &&", "return true ||"},
			noConflicts,
		},
		"by input alone": {
			{matcher, "slices.Backward(m.byIdentity[computeIdentity(query.Step.Index, query.Path)])",
				"slices.All(append(slices.Clone(m.byInput[computeInputKey(query.Step.Index, query.InputHash)]), m.byIdentity[computeIdentity(query.Step.Index, query.Path)]...))"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			command := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", writeOverlay(t, mutations), "-run", "TestRestartOracle", ".", "-seeds", "500")
			output, _ := command.CombinedOutput() // the test is expected to fail
			if !strings.Contains(string(output), "happened") && !strings.Contains(string(output), "which belongs to") {
				t.Errorf("the oracle reported no wrong effect:\n%s", output)
			}
			t.Logf("%.400s", output)
		})
	}
}

// writeOverlay returns the path of a `go build -overlay` file that applies mutations.
func writeOverlay(t *testing.T, mutations []sourceMutation) string {
	directory, replacements := t.TempDir(), map[string]string{}
	for _, mutation := range mutations {
		original, err := filepath.Abs(mutation.path)
		if err != nil {
			t.Fatal(err)
		}
		content, err := os.ReadFile(cmp.Or(replacements[original], original))
		if err != nil || strings.Count(string(content), mutation.original) != 1 {
			t.Fatalf("expected %q once in %s: %v", mutation.original, mutation.path, err)
		}
		replacements[original] = filepath.Join(directory, filepath.Base(original))
		if err := os.WriteFile(replacements[original], []byte(strings.Replace(string(content), mutation.original, mutation.replacement, 1)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replacements})
	path := filepath.Join(directory, "overlay.json")
	if err == nil {
		err = os.WriteFile(path, overlay, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}
