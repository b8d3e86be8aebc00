package workspace

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
)

const (
	planExtension = ".plan"
	// consoleFile holds the last good console settings, so that an invalid project.yaml does not disable sign-in.
	consoleFile = "console.json"
)

// planDirectory holds the plans that a server last ran, each in a file named by its hash.
type planDirectory string

func getPlanDirectory(projectDirectory, environment string) planDirectory {
	return planDirectory(filepath.Join(projectDirectory, ".tadka", environment, "last-good-plans"))
}

// listFiles returns the plan files, the newest first.
func (d planDirectory) listFiles() ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var files []fs.FileInfo
	for _, entry := range entries {
		// Another server may have removed the file.
		if info, err := entry.Info(); err == nil && filepath.Ext(entry.Name()) == planExtension {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return files, err
}

// loadPlans returns the usable plans by recipe, and an error for the unusable files.
func (d planDirectory) loadPlans() (map[string]*plan.Plan, error) {
	files, err := d.listFiles()
	plans, errs, catalog := map[string]*plan.Plan{}, []error{err}, host.RuntimeCatalog()
	for _, file := range files {
		path := filepath.Join(string(d), file.Name())
		data, err := os.ReadFile(path)
		var decoded *plan.Plan
		if err == nil {
			decoded, err = recipe.Decode(data, catalog)
		}
		if err == nil && decoded.Hash+planExtension != file.Name() {
			err = errors.New("its content does not match its hash")
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", path, err))
		} else if plans[decoded.Name] == nil { // an interrupted save leaves an older plan too
			plans[decoded.Name] = decoded
		}
	}
	return plans, errors.Join(errs...)
}

func (d planDirectory) loadConsoleSettings() (settings recipe.ConsoleSettings, _ error) {
	data, err := os.ReadFile(filepath.Join(string(d), consoleFile))
	if err == nil {
		err = json.Unmarshal(data, &settings)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return settings, fmt.Errorf("project.yaml is invalid, and the last good console settings cannot be read: %w", err)
	}
	return settings, nil
}

// savePlans makes plans the directory's content. It writes only the missing files.
func (d planDirectory) savePlans(plans []*plan.Plan) error {
	// Mkdir, unlike MkdirAll, does not recreate a store's directory that was deleted.
	if err := os.Mkdir(string(d), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	files, err := d.listFiles()
	if err != nil {
		return err
	}
	obsoleteSizes := map[string]int64{}
	for _, file := range files {
		obsoleteSizes[file.Name()] = file.Size()
	}
	for _, recipePlan := range plans {
		name, data := recipePlan.Hash+planExtension, recipePlan.Encode()
		// A power failure can truncate a file, since it is not synced.
		if obsoleteSizes[name] != int64(len(data)) {
			if err := d.writeFile(name, data); err != nil {
				return err
			}
		}
		delete(obsoleteSizes, name)
	}
	for name := range obsoleteSizes {
		if err := os.Remove(filepath.Join(string(d), name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (d planDirectory) writeFile(name string, data []byte) error {
	temporaryPath := filepath.Join(string(d), rand.Text()+".tmp")
	defer os.Remove(temporaryPath)
	if err := os.WriteFile(temporaryPath, data, 0o600); err != nil {
		return err
	}
	return os.Rename(temporaryPath, filepath.Join(string(d), name))
}

// LoadProjectOrLastGood reads the project. If project.yaml is unusable, the result
// has no Plans and the settings of the last good plans; with none, it is an error.
func (w *Workspace) LoadProjectOrLastGood() (*Project, error) {
	p, err := w.LoadProject()
	if err != nil || p.Project != nil {
		return p, err
	}
	environment := cmp.Or(w.Environment, recipe.Sandbox)
	directory := getPlanDirectory(p.Dir, environment)
	plans, _ := directory.loadPlans() // DeployProject logs the error
	p.UseLastGoodSettings(environment, slices.Collect(maps.Values(plans)))
	if p.Name == "" {
		return nil, w.ReportErrors(p)
	}
	p.Console, err = directory.loadConsoleSettings()
	return p, err
}

// UseLastGoodSettings replaces the settings of an unusable project.yaml with those in plans.
func (p *Project) UseLastGoodSettings(environment string, plans []*plan.Plan) {
	p.Project, p.IsProjectFileUnusable = &recipe.Project{Environment: environment}, true
	for _, recipePlan := range plans {
		if recipePlan.Environment != environment {
			continue
		}
		p.Name, p.Zone, p.Retention = recipePlan.Project, recipePlan.Zone, max(p.Retention, recipePlan.Retention)
		if len(recipePlan.Tables) > 0 {
			p.Tables = recipePlan.Tables
		}
	}
}

// DeployProject deploys the valid recipes of p, and the last good plan of each invalid one.
func (s *Session) DeployProject(p *Project) {
	recipeErrors, plans := p.ListRecipeErrors(), p.All()
	var savedPlans map[string]*plan.Plan
	for name := range recipeErrors {
		lastGood := s.Engine.Client.GetPlan(name)
		if lastGood == nil && savedPlans == nil {
			var err error
			savedPlans, err = getPlanDirectory(p.Dir, p.Environment).loadPlans()
			if err != nil {
				s.Engine.Config.Log.Warn("a last good plan cannot be loaded", "error", err)
			}
		}
		if lastGood = cmp.Or(lastGood, savedPlans[name]); lastGood != nil {
			plans = append(plans, lastGood)
		}
	}
	s.deployPlans(p, plans, recipeErrors)
}

// SaveLastGoodPlans stores the deployed plans and the console settings for a later DeployProject.
func (s *Session) SaveLastGoodPlans() error {
	directory := getPlanDirectory(s.LocalProject.Dir, s.LocalProject.Environment)
	if err := directory.savePlans(s.Engine.Client.ListPlans()); err != nil {
		return err
	}
	settings, err := json.Marshal(s.GetConsoleSettings())
	if err != nil {
		return err
	}
	return directory.writeFile(consoleFile, settings)
}
