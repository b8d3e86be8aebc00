package simulation

import (
	"cmp"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tadka/tadka/shared/recipe"
)

// renameSuffix is appended to the name of the recipe that a run renames.
const renameSuffix = "-renamed"

// renameState describes the run's rename, if there has been one.
type renameState struct {
	oldName string
	project *recipe.Project
	// oldFunctionDeletedAt is when the deploy's cleanup removes the function of the old name.
	oldFunctionDeletedAt time.Time
}

// renameRecipe deploys the project with one recipe under a new name.
func (w *world) renameRecipe() {
	names := []string{"r1", "r2", "r3"}
	if w.scheduled {
		names = append(names, scheduledRecipe)
	}
	if w.polled {
		names = append(names, polledRecipe)
	}
	oldName := names[w.random.IntN(len(names))]
	calls := regexp.MustCompile(`(call|call_async): ` + oldName + `\b`)
	edited := &source{files: fstest.MapFS{}, catalog: w.catalog}
	for path, file := range w.files {
		text := calls.ReplaceAllString(string(file.Data), "$0"+renameSuffix)
		if path == recipe.File(oldName) {
			path, text = recipe.File(oldName+renameSuffix), "renamed_from: "+oldName+"\n"+text
		}
		edited.files[path] = &fstest.MapFile{Data: []byte(text)}
	}
	project, err := edited.loadVersion(w.version)
	if err != nil {
		panic(err)
	}
	w.logf("rename %s", oldName)
	w.rename = renameState{oldName, project, w.now.Add(2 * lambdaTimeout)}
	w.deploy(w.version)
}

func (w *world) getProject() *recipe.Project { return cmp.Or(w.rename.project, w.projects[w.version]) }

func (w *world) getCurrentName(name string) string {
	if name != "" && name == w.rename.oldName {
		return name + renameSuffix
	}
	return name
}

func getOriginalName(name string) string { return strings.TrimSuffix(name, renameSuffix) }

// isFunctionDeleted reports whether messages to the Lambda of that name are lost.
func (w *world) isFunctionDeleted(name string) bool {
	return !w.inProcess && name != "" && name == w.rename.oldName && w.now.After(w.rename.oldFunctionDeletedAt)
}

// A recipe is renamed while workers die, so that some of its jobs are aborted or cancelled under the former name.
func TestRenameDuringAnAbort(t *testing.T) {
	const parameters = "trigger: {function: {parameters: {path: string}}}\n"
	recipes := map[string]string{
		"handler": "trigger: {function: {parameters: {job: {id: string}}}}\nsteps: [{log: =trigger.job.id}]",
		"r0":      parameters + `steps: [{foreach: [1, 2], as: i, steps: [{id: c, call_async: r1, with: {path: "${trigger.path}/${i}"}}]}, {wait: [c]}]`,
	}
	for _, name := range []string{"r1", "r2", "r3"} {
		recipes[name] = parameters + "concurrency: 1\non_failure: handler\n" + `steps: [{outside.act: {label: =trigger.path, version: =props.version}, timeout: 5s, idempotent: true}]`
	}
	project := newSource(t, recipes)
	for seed := range uint64(40) {
		rates := map[fault]float64{renamed: 1, diesAtEffect: 1, cancelled: .2, writeUnsure: .3}
		playScenario(t, &scenario{source: project, seed: seed, rates: rates, sweeper: true, inProcess: seed%2 == 0, inlineBytes: 8000})
	}
}

// In the first seed, a recipe is renamed before its first job, and a stale worker then queues one under the
// former name. In the next two, a sweep of the earlier deploy stalls until a job of the new name is due.
// In the last, a worker of the earlier deploy calls a function that the rename has deleted.
func TestRenameRacesWithTheEarlierDeploy(t *testing.T) {
	simulateSeeds(t, 44175, 56089, 59169, 81955)
}
