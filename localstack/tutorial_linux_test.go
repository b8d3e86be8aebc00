package localstack

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var tutorialBlock = regexp.MustCompile("(?ms)^```(sh|yaml)\n(?:# (functions/\\S+)\n)?(.*?)^```$")

// The tutorial's commands and files become one script, with nothing changed.
func TestTheTutorialEndsWithARecipeOnTheRig(t *testing.T) {
	t.Parallel()
	onRig(t) // for its programs, or the skip
	must(t, goBuild("tadka-rig", "./cmd/tadka-rig"))
	page, err := os.ReadFile("../docs/tutorial.md")
	must(t, err)
	var script strings.Builder
	for _, block := range tutorialBlock.FindAllStringSubmatch(string(page), -1) {
		if path := block[2]; path != "" {
			fmt.Fprintf(&script, "mkdir -p %s; cat > %s <<'END'\n%sEND\n", filepath.Dir(path), path, block[3])
		} else {
			script.WriteString(block[3])
		}
	}
	shell := exec.CommandContext(t.Context(), "sh", "-ec", script.String())
	shell.Dir, shell.Env = t.TempDir(), append(os.Environ(), "PATH="+filepath.Dir(binary("tadka"))+":"+os.Getenv("PATH"))
	out, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	contains(t, string(out), `"revenue": 60.27`, "Acme needs a discount", "succeeded", "2 passed", `"total": 114.00`)
}
