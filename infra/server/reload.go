package server

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/tadka/tadka/infra/workspace"
	"github.com/tadka/tadka/shared/recipe"
)

const reloadEvery = 300 * time.Millisecond

// fingerprint changes when a file of the project's recipes does.
func fingerprint(dir string) uint64 {
	hash := xxhash.New()
	files := os.DirFS(dir)
	// A file that cannot be read is the loader's to report.
	_ = fs.WalkDir(files, recipe.Folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && recipe.IsIgnoredDirectory(entry) {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() {
			if info, err := fs.Stat(files, path); err == nil {
				fmt.Fprintln(hash, path, info.Size(), info.ModTime().UnixNano())
			}
		}
		return nil
	})
	return hash.Sum64()
}

// reloader deploys the edits of a project's files.
type reloader struct {
	workspace  *workspace.Workspace
	session    *workspace.Session
	onDeployed func(*workspace.Project)

	mutex sync.Mutex
	// loaded is the fingerprint of the deployed files.
	loaded uint64
}

// watchFiles deploys each edit, once the files have stopped changing, until ctx ends.
func (r *reloader) watchFiles(ctx context.Context) {
	var previous uint64
	for interval := reloadEvery; r.session.Clock.Sleep(ctx, interval) == nil; {
		startedAt := time.Now()
		current := fingerprint(r.session.LocalProject.Dir)
		interval = max(reloadEvery, 50*time.Since(startedAt))
		// An editor that replaces a file removes it for a moment.
		if current == previous {
			r.deployIfChanged(current)
		}
		previous = current
	}
}

func (r *reloader) deployIfChanged(current uint64) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if current != r.loaded {
		r.loaded = current
		redeploy(r.workspace, r.session, r.onDeployed)
	}
}

func redeploy(w *workspace.Workspace, s *workspace.Session, onDeployed func(*workspace.Project)) {
	p, err := w.LoadProject()
	if err != nil {
		s.Log.Error("the edit was not loaded", "error", err)
		return
	}
	if p.Project == nil {
		p.UseLastGoodSettings(s.LocalProject.Environment, s.Client.ListPlans())
		p.Console = s.GetConsoleSettings()
	}
	deployProject(s, p)
	onDeployed(p)
	s.Log.Info("reloaded", "recipes", len(s.Client.ListPlans()))
}

// deployProject logs the errors of p, and deploys it with the last good plans of its invalid recipes.
func deployProject(s *workspace.Session, p *workspace.Project) {
	for _, diagnostic := range p.GetErrors() {
		s.Log.Error("the project has an error, so the last good plan stays, if there is one", "problem", diagnostic.String())
	}
	s.DeployProject(p)
}
