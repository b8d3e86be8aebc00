//go:build linux

package localstack

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/tadka/tadka/localstack/rig"
	"github.com/tadka/tadka/shared/connector/code"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/testenv"
)

const environmentMarker = "marker-7f3a9c"

// codeModules are a file with a step's code and the module that it imports, for each language.
var codeModules = map[string]files{
	"python":     {"main.py": "import helper\n\ndef main(input):\n    return helper.describe()\n", "helper.py": "def describe():\n    return {'module': 'helper'}\n"},
	"javascript": {"main.js": "export { describe as main } from './helper.mjs';\n", "helper.mjs": "export const describe = () => ({ module: 'helper' });\n"},
	"ruby":       {"main.rb": "require_relative 'helper'\nHelper.describe\n", "helper.rb": "module Helper\n  def self.describe = { module: 'helper' }\nend\n"},
}

// buildCodeProject returns a recipe for each language, which runs the case that its input names.
func buildCodeProject(t *testing.T) files {
	text, err := os.ReadFile("testdata/code/cases.yaml")
	must(t, err)
	var cases map[string]map[string]yaml.Node
	must(t, yaml.Unmarshal(text, &cases))
	project := files{"functions/project.yaml": "name: code\n"}
	for _, language := range code.Languages {
		if !slices.ContainsFunc(language.Executables, func(name string) bool { _, err := exec.LookPath(name); return err == nil }) {
			testenv.Missing(t, language.Title)
		}
		steps := []fields{{"id": "document", "csv.format": fields{"rows": `=(1..2000).map { |n| {n: n} }`, "name": "données.csv"}}}
		addCase := func(name string, step fields) {
			step["id"] = name + "_case"
			steps = append(steps, fields{"if": fmt.Sprintf("=trigger.case == %q", name), "then": []fields{step, {"return": "=" + name + "_case"}}})
		}
		addCase("module", fields{language.Name + ".run": fields{"file": "./main" + language.Extensions[0]}})
		for _, name := range slices.Sorted(maps.Keys(cases)) {
			inputs := yaml.Node{Kind: yaml.MappingNode, Content: append(cases[name]["settings"].Content, &yaml.Node{Kind: yaml.ScalarNode, Value: "source"}, new(cases[name][language.Name]))}
			step := fields{language.Name + ".run": &inputs}
			if cases[name]["timeout"].Value != "" {
				step["timeout"] = cases[name]["timeout"].Value
			}
			addCase(name, step)
		}
		recipe, err := yaml.Marshal(fields{"trigger": fields{"function": fields{}}, "steps": steps})
		must(t, err)
		project[recipeFile(language.Name)] = string(recipe)
		for name, source := range codeModules[language.Name] {
			project["functions/"+language.Name+"/"+name] = source
		}
	}
	return project
}

func isProcessRunning(id string) bool {
	status, _ := os.ReadFile("/proc/" + strings.TrimSpace(id) + "/status") // it is absent once the process is reaped
	return len(status) > 0 && !strings.Contains(string(status), "zombie")
}

func TestCodeSteps(t *testing.T) {
	t.Parallel()
	project := buildCodeProject(t)
	for hostName, openHost := range map[string]func(*testing.T) *host{
		"local": func(t *testing.T) *host {
			h := laptopWith(t, maps.Clone(project), map[string]string{"TOKEN": environmentMarker})
			h.local.env = []string{"TADKA_SECRET_OTHER=" + environmentMarker}
			h.local.crash(t, "")
			h.local.serve(t)
			return h
		},
		"aws": func(t *testing.T) *host {
			requireRig(t)
			stack, err := deployStack("code", project, nil)
			rig.Require(t, err)
			return stack.host(t)
		},
	} {
		t.Run(hostName, func(t *testing.T) {
			t.Parallel()
			shared := openHost(t)
			for _, language := range code.Languages {
				t.Run(language.Name, func(t *testing.T) {
					h := newHost(t, shared.place)
					checkCodeValues(h, language.Name)
					checkCodeErrors(h, language.Name, project[recipeFile(language.Name)])
					checkCodeIsolation(h, language.Name)
					if h.local != nil {
						checkCodeInterruption(h, language.Name)
					}
				})
			}
		})
	}
}

func (h *host) runCodeCase(recipe, name string) data { return h.run(recipe, fields{"case": name}) }

func checkCodeValues(h *host, recipe string) {
	h.has(h.runCodeCase(recipe, "echo"), fields{
		"result.price": "1234567890123456789012345678901234567890.123456789", "result.short": "0.1",
		"result.big": "-123456789012345678901234567890", "result.edge": "9007199254740993",
		"result.day": "2027-01-31", "result.at": "2027-01-31T09:30:00.123456789+05:30",
		"result.text": "~date:é 日本 😀 \u2028 \x00 ${x}", "result.absent": nil, "result.nested": "map[__proto__:[true <nil> map[~:]]]",
	})
	h.has(h.runCodeCase(recipe, "compute"), fields{
		"result.share": "2.525", "result.next": "18446744073709551617", "result.day": "2027-02-01", "result.upper": "É😀", "result.length": 2,
	})
	result := h.runCodeCase(recipe, "files")
	size, _ := strconv.Atoi(result.text("result.copy.size"))
	h.has(result, fields{"result.name": "données.csv", "result.copy.name": "données.csv", "result.reversed.size": max(size, 8000) + 1})
	h.has(h.runCodeCase(recipe, "module"), fields{"result.module": "helper"})
}

func checkCodeErrors(h *host, recipe, recipeSource string) {
	before, _, _ := strings.Cut(recipeSource, " raises\n")
	raised := h.runCodeCase(recipe, "exception")
	h.has(raised, fields{"error.type": recipe})
	contains(h.t, raised.text("error.message"), fmt.Sprintf("%s:%d: ", recipeFile(recipe), strings.Count(before, "\n")+1), "Error: no stock")
	contains(h.t, h.tadka("jobs", "logs", raised.text("id")).each("message"), "printed é")

	contains(h.t, h.runCodeCase(recipe, "mismatch").text("error.message"), "rows[1].count must be an integer")
	contains(h.t, h.runCodeCase(recipe, "infinity").text("error.message"), "ratio.of is invalid")
	contains(h.t, h.runCodeCase(recipe, "exit").text("error.message"), "exit status 3")
	h.has(h.runCodeCase(recipe, "memory"), fields{"error.type": "limit"})

	timedOut := h.runCodeCase(recipe, "timeout")
	h.has(timedOut, fields{"error.type": "timeout"})
	// On a busy machine a function's reply, which carries the log, can miss the timeout.
	child := regexp.MustCompile(`child (\d+)`).FindStringSubmatch(h.tadka("jobs", "logs", timedOut.text("id")).String())
	if h.local != nil && (child == nil || isProcessRunning(child[1])) {
		h.t.Errorf("the child process %q did not start, or outlived the timeout", child)
	}
}

func checkCodeIsolation(h *host, recipe string) {
	for _, name := range []string{"state", "prototype"} {
		for range 3 { // the third job reuses the first one's process
			result := h.runCodeCase(recipe, name)
			h.has(result, fields{"status": "succeeded"})
			for _, forbidden := range []string{"true", environmentMarker, "AWS_"} {
				if strings.Contains(result.text("result"), forbidden) {
					h.t.Errorf("the result of the case %s contains %q: %s", name, forbidden, result.text("result"))
				}
			}
		}
	}
}

// checkCodeInterruption ends running code by a cancel, and then by killing Tadka.
func checkCodeInterruption(h *host, recipe string) {
	startHangingJob := func() (jobID, processID string) {
		path := filepath.Join(h.t.TempDir(), "pid")
		command := h.background(h.event(fields{"case": "hang", "path": path}), "run", recipe, "--input", "-")
		eventually(h.t, "the code's child process has started", func() bool {
			content, _ := os.ReadFile(path) // it is absent until then
			processID = string(content)
			return processID != ""
		})
		_ = errors.Join(command.Process.Kill(), command.Wait()) // the server runs the job
		return h.tadka("jobs", "list", "--recipe", recipe, "--status", "running").text("0.id"), processID
	}
	jobID, processID := startHangingJob()
	h.tadka("jobs", "cancel", jobID)
	h.await(jobID, job.Cancelled)
	eventually(h.t, "the cancelled code has ended", func() bool { return !isProcessRunning(processID) })

	jobID, processID = startHangingJob()
	h.local.crash(h.t, "")
	eventually(h.t, "the killed server's code has ended", func() bool { return !isProcessRunning(processID) })
	h.local.serve(h.t)
	h.has(h.ended(jobID, job.Failed), fields{"error.type": "outcome_unknown"})
}
