package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/store"
)

const (
	// removedRecipeRetention is how long after a recipe's removal a new one may be taken for its renamed self.
	removedRecipeRetention = job.DedupeWindow
)

// registry lists, by name, the recipes that the store has seen.
type registry map[string]registration

type registration struct {
	TriggerKind    string `cbor:"1,keyasint"`
	Path           string `cbor:"2,keyasint,omitempty"`
	HasDeliveryIDs bool   `cbor:"3,keyasint,omitempty"`
	// RemovedAt is when a sweep first missed the recipe.
	RemovedAt job.Instant `cbor:"4,keyasint,omitempty"`
	// WasSuspected is set once a user has been asked whether the removed recipe was renamed.
	WasSuspected bool `cbor:"5,keyasint,omitempty"`
	// IsSuspect is set while the recipe has an IncidentRename.
	IsSuspect bool `cbor:"6,keyasint,omitempty"`
}

func newRegistration(recipePlan *plan.Plan) registration {
	entry := registration{TriggerKind: recipePlan.Trigger.Kind}
	if endpoint := recipePlan.Trigger.Endpoint; endpoint != nil {
		entry.Path, entry.HasDeliveryIDs = endpoint.Path, endpoint.DeliveryID != nil
	}
	return entry
}

// nameStore keeps recipes' state with them when their names change.
type nameStore struct {
	jobs      *jobStore
	plans     *planCatalog
	controls  *controlStore
	scheduler *scheduler
	incidents *incidentStore
	// registeredNames is the set of names that this process has found in the registry.
	registeredNames sync.Map
	// unknownNames has the renamed_from values that the store has never seen, each with the job.Instant at which that was found.
	unknownNames sync.Map
}

func (s *nameStore) loadRegistry(ctx context.Context) (registry, error) {
	loaded, err := store.Modify(ctx, s.jobs.rows, job.RegistryKey, time.Time{}, func(*registry) bool { return false })
	if err != nil || *loaded == nil {
		return registry{}, err
	}
	return *loaded, nil
}

// listCandidates returns the removed recipes that recipePlan could be, the likeliest first.
func (s *nameStore) listCandidates(known registry, recipePlan *plan.Plan) (names []string) {
	if s.controls.getCached().GetSuccessor(recipePlan.RenamedFrom) == recipePlan.Name {
		return nil
	}
	own := newRegistration(recipePlan)
	for _, name := range slices.Sorted(maps.Keys(known)) {
		switch entry := known[name]; {
		case entry.TriggerKind != own.TriggerKind || !s.plans.isRemoved(name) || s.plans.getSuccessor(name) != "":
		case entry.Path != "" && entry.Path == own.Path:
			names = slices.Insert(names, 0, name)
		default:
			names = append(names, name)
		}
	}
	return names
}

// mayBeRenamed reports whether recipePlan may yet turn out to be a removed recipe.
func (s *nameStore) mayBeRenamed(ctx context.Context, recipePlan *plan.Plan, control *job.Control) (bool, error) {
	if control.SuspectedRenames[recipePlan.Name] != "" {
		return true, nil
	}
	if _, isRegistered := s.registeredNames.Load(recipePlan.Name); isRegistered {
		return false, nil
	}
	known, err := s.loadRegistry(ctx)
	if err != nil {
		return false, err
	}
	if _, isRegistered := known[recipePlan.Name]; !isRegistered && len(s.listCandidates(known, recipePlan)) > 0 {
		return true, nil // the next sweep decides
	}
	control, err = s.controls.readControl(ctx) // a suspicion is stored before its registration
	if err != nil || control.SuspectedRenames[recipePlan.Name] != "" {
		return err == nil, err
	}
	s.registeredNames.Store(recipePlan.Name, nil)
	return false, nil
}

// isRenamePending reports whether recipePlan has a renamed_from that no sweep has
// applied. A name that the store has never seen, such as a misspelt one, counts as none.
func (s *nameStore) isRenamePending(ctx context.Context, recipePlan *plan.Plan, control *job.Control) (bool, error) {
	oldName := recipePlan.RenamedFrom
	if _, isUnknown := s.unknownNames.Load(oldName); isUnknown || oldName == "" || control.GetSuccessor(oldName) != "" {
		return false, nil
	}
	known, err := s.loadRegistry(ctx)
	if _, isKnown := known[oldName]; isKnown || err != nil {
		return isKnown, err
	}
	state, err := s.describeState(ctx, oldName, registration{HasDeliveryIDs: true}) // an earlier release kept no registry
	if state == "" && err == nil {
		s.unknownNames.Store(oldName, s.jobs.now())
	}
	return state != "", err
}

// IsAwaitingRename reports whether a schedule or a poll must not run, because its cursor may be under another name.
func (c *Client) IsAwaitingRename(ctx context.Context, recipePlan *plan.Plan) (bool, error) {
	control, err := c.controls.getControl(ctx)
	if err != nil || control.IsFormerName(recipePlan.Name) {
		return err == nil, err
	}
	if isPending, err := c.names.isRenamePending(ctx, recipePlan, control); isPending || err != nil {
		return err == nil, err
	}
	return c.names.mayBeRenamed(ctx, recipePlan, control)
}

// deriveJobID returns the id of the job that recipePlan creates for key, under any of its names.
func (s *nameStore) deriveJobID(ctx context.Context, recipePlan *plan.Plan, key string) (string, error) {
	control, err := s.controls.getControl(ctx)
	if err != nil {
		return "", err
	}
	if isPending, err := s.isRenamePending(ctx, recipePlan, control); isPending || err != nil {
		return job.DeriveID(control.GetIDName(recipePlan.RenamedFrom), key), err
	}
	mayBeRenamed, err := s.mayBeRenamed(ctx, recipePlan, control)
	if mayBeRenamed && recipePlan.Trigger.Endpoint != nil { // an event's sender would not try again
		err = fmt.Errorf("%s takes no deliveries, since it may be a renamed recipe; `tadka doctor` says how to decide", recipePlan.Name)
	}
	return job.DeriveID(s.controls.getCached().GetIDName(recipePlan.Name), key), err
}

// ReconcileNames applies each renamed_from, and pauses a new recipe that would
// strand the state of a removed one. Each sweep starts with it.
func (s *Sweeper) ReconcileNames(ctx context.Context) error {
	known, err := s.names.loadRegistry(ctx)
	if err != nil {
		return err
	}
	before := maps.Clone(known)
	for _, deployed := range s.plans.listDeployed() {
		if err := s.names.registerRecipe(ctx, known, deployed); err != nil {
			return fmt.Errorf("registering the recipe %s: %w", deployed.Name, err)
		}
	}
	if err := cmp.Or(s.names.moveRenamedJobs(ctx), s.names.moveJobsOfUnknownNames(ctx)); err != nil {
		return err
	}
	if err := s.names.forgetRemovedRecipes(ctx, known); err != nil || maps.Equal(known, before) {
		return err
	}
	_, err = store.Modify(ctx, s.jobs.rows, job.RegistryKey, time.Time{}, func(stored *registry) bool {
		isUnchanged := maps.Equal(*stored, before) // otherwise the next sweep starts again from the other process's
		*stored = known
		return isUnchanged
	})
	return err
}

// registerRecipe updates recipePlan's entry in known.
func (s *nameStore) registerRecipe(ctx context.Context, known registry, recipePlan *plan.Plan) error {
	name, oldName := recipePlan.Name, recipePlan.RenamedFrom
	control, err := s.controls.getControl(ctx)
	if err != nil {
		return err
	}
	s.unknownNames.Delete(name)
	isPending, err := s.isRenamePending(ctx, recipePlan, control)
	if err != nil {
		return err
	}
	entry, isKnown := known[name]
	switch {
	case isPending:
		if !s.plans.isRemoved(oldName) { // a last good plan still has the name
			return nil
		}
		err = s.startRename(ctx, oldName, name)
	case control.GetSuccessor(name) != "":
		_, err = s.controls.modifyControl(ctx, func(control *job.Control) bool {
			isFormerName := control.GetSuccessor(name) != ""
			control.ReuseName(name, s.jobs.now())
			return isFormerName
		})
	case control.RetiringName == name: // the rename was interrupted, and its deploy rolled back
		err = s.setRetiringName(ctx, "")
	case !isKnown:
		entry.IsSuspect, err = s.suspectRename(ctx, known, recipePlan)
	}
	if err == nil && entry.IsSuspect && s.controls.getCached().SuspectedRenames[name] == "" {
		entry.IsSuspect, err = false, s.incidents.clearIncident(ctx, job.IncidentRename, name)
	}
	current := newRegistration(recipePlan)
	current.IsSuspect = entry.IsSuspect
	known[name] = current
	return err
}

// suspectRename pauses the new recipePlan if a similar recipe was removed and has left state behind.
func (s *nameStore) suspectRename(ctx context.Context, known registry, recipePlan *plan.Plan) (isSuspect bool, _ error) {
	for _, removed := range s.listCandidates(known, recipePlan) {
		entry := known[removed]
		state, err := s.describeState(ctx, removed, entry)
		if err != nil {
			return false, err
		}
		if state == "" {
			continue
		}
		entry.WasSuspected = true
		known[removed] = entry
		err = s.controls.setFlags(ctx, func(control *job.Control) { control.SuspectRename(recipePlan.Name, removed, s.jobs.now()) })
		if err != nil {
			return false, err
		}
		return true, s.incidents.reportIncident(ctx, job.Incident{Kind: job.IncidentRename, Subject: recipePlan.Name, Message: fmt.Sprintf(
			"%[1]s is paused, because %[2]s was removed and has left %[3]s. If it was renamed, add `renamed_from: %[2]s` to %[1]s. "+
				"If %[1]s is a new recipe, run `tadka resume %[1]s`", recipePlan.Name, removed, state)})
	}
	return false, nil
}

// describeState names what a rename of the removed recipe would strand, or returns "".
func (s *nameStore) describeState(ctx context.Context, recipe string, entry registration) (string, error) {
	type probe struct {
		state string
		query store.Query
	}
	probes := []probe{{"its cursor", store.Query{Partition: job.BuildTriggerPartition(recipe)}}}
	for shard := range s.jobs.listShardCount {
		probes = append(probes, probe{"unfinished jobs", store.Query{Index: store.ByListed, Partition: job.BuildListPartition(recipe, job.Queued, shard)}})
	}
	if entry.HasDeliveryIDs {
		probes = append(probes, probe{"its delivery ids", store.Query{Partition: job.RecipesPartition, From: recipe, To: recipe}})
	}
	for _, p := range probes {
		p.query.Limit = 1
		if rows, err := s.jobs.rows.Query(ctx, p.query); err != nil || len(rows) > 0 {
			return p.state, err
		}
	}
	if s.controls.getCached().HasOwnFlags(recipe) {
		return "a stop or a pause", nil
	}
	return "", nil
}

// forgetRemovedRecipes drops from known the removed recipes that no question is open about, or can arise about.
func (s *nameStore) forgetRemovedRecipes(ctx context.Context, known registry) error {
	for _, name := range slices.Sorted(maps.Keys(known)) {
		entry := known[name]
		if !s.plans.isRemoved(name) {
			continue
		}
		if entry.IsSuspect { // the new name was removed again, so its question is void
			err := s.controls.setFlags(ctx, func(control *job.Control) { control.Resume(name, s.jobs.now()) })
			if err := cmp.Or(err, s.incidents.clearIncident(ctx, job.IncidentRename, name)); err != nil {
				return err
			}
			delete(known, name)
			continue
		}
		entry.RemovedAt = cmp.Or(entry.RemovedAt, s.jobs.now())
		known[name] = entry
		isRenamed := s.controls.getCached().GetSuccessor(name) != ""
		if !s.isSuspected(name) && (isRenamed || entry.WasSuspected || s.jobs.now().Sub(entry.RemovedAt) > removedRecipeRetention) {
			delete(known, name)
		}
	}
	return nil
}

// isSuspected reports whether a user has yet to say if the removed recipe was renamed.
func (s *nameStore) isSuspected(recipe string) bool {
	for _, removed := range s.controls.getCached().SuspectedRenames {
		if removed == recipe {
			return true
		}
	}
	return false
}
