package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/value"
)

// errPlanUnusable is wrapped when a job's plan is missing, or this program cannot compile it.
var errPlanUnusable = errors.New("its plan cannot be used")

// planCatalog holds the deployed plans, and stores and loads plans by hash.
type planCatalog struct {
	jobs       *jobStore
	decodePlan func([]byte) (*plan.Plan, error)

	deployment   atomic.Pointer[deployment]
	invalidNames atomic.Pointer[[]string]
	programs     sync.Map // plan hash to *interpreter.Program
	storedHashes sync.Map // a set of plan hashes
}

type deployment struct {
	byName map[string]*plan.Plan
	sorted []*plan.Plan
	// connections are those that any of the plans uses, by their own names.
	connections map[string]*plan.Connection
	// successors maps each renamed_from, of a plan or of a recipe that it calls, to the current name.
	successors map[string]string
}

func newPlanCatalog(jobs *jobStore, decodePlan func([]byte) (*plan.Plan, error)) *planCatalog {
	catalog := &planCatalog{jobs: jobs, decodePlan: decodePlan}
	catalog.deploy(nil)
	return catalog
}

func (c *planCatalog) deploy(plans []*plan.Plan) {
	next := &deployment{byName: make(map[string]*plan.Plan, len(plans)), connections: map[string]*plan.Connection{}, successors: map[string]string{}}
	for _, recipePlan := range plans {
		next.byName[recipePlan.Name] = recipePlan
		next.successors[recipePlan.RenamedFrom] = recipePlan.Name
		for _, callee := range recipePlan.Callees {
			next.successors[callee.RenamedFrom] = callee.Name
		}
		for _, connection := range recipePlan.Connections {
			if next.connections[connection.Name] == nil {
				next.connections[connection.Name] = connection
			}
		}
	}
	delete(next.successors, "")
	for _, name := range slices.Sorted(maps.Keys(next.byName)) {
		next.sorted = append(next.sorted, next.byName[name])
	}
	c.deployment.Store(next)
	// A job that is still on an earlier plan loads it from the store again.
	for hash, cached := range c.programs.Range {
		if deployed := next.byName[cached.(*interpreter.Program).Name]; deployed == nil || deployed.Hash != hash {
			c.programs.Delete(hash)
		}
	}
}

func (c *planCatalog) getDeployed(recipe string) *plan.Plan {
	return c.deployment.Load().byName[recipe]
}

// findHandlerSource returns the plan of recipe or of its successor, or else a plan that has the project's on_failure.
func (c *planCatalog) findHandlerSource(recipe string) *plan.Plan {
	if deployed := cmp.Or(c.getDeployed(recipe), c.getDeployed(c.getSuccessor(recipe))); deployed != nil {
		return deployed
	}
	for _, deployed := range c.listDeployed() {
		if deployed.InheritsOnFailure {
			return deployed
		}
	}
	return nil
}

func (c *planCatalog) getConnection(name string) *plan.Connection {
	return c.deployment.Load().connections[name]
}

// isAwaitingPlan reports whether recipe exists but has no valid plan.
func (c *planCatalog) isAwaitingPlan(recipe string) bool {
	names := c.invalidNames.Load()
	return names != nil && c.getDeployed(recipe) == nil && slices.Contains(*names, recipe)
}

// isRemoved reports whether recipe is neither deployed nor invalid.
func (c *planCatalog) isRemoved(recipe string) bool {
	return c.getDeployed(recipe) == nil && !c.isAwaitingPlan(recipe)
}

// getSuccessor returns the recipe whose renamed_from is recipe, or "".
func (c *planCatalog) getSuccessor(recipe string) string {
	return c.deployment.Load().successors[recipe]
}

// hasUnknownRecipe reports whether any recipe has no valid plan, and so may have any renamed_from.
func (c *planCatalog) hasUnknownRecipe() bool {
	names := c.invalidNames.Load()
	return names != nil && slices.ContainsFunc(*names, c.isAwaitingPlan)
}

func (c *planCatalog) listDeployed() []*plan.Plan { return c.deployment.Load().sorted }

func (c *planCatalog) getProgram(recipePlan *plan.Plan) *interpreter.Program {
	cached, ok := c.programs.Load(recipePlan.Hash)
	if !ok {
		cached, _ = c.programs.LoadOrStore(recipePlan.Hash, interpreter.NewProgram(recipePlan))
	}
	return cached.(*interpreter.Program)
}

func (c *planCatalog) openValues(ctx context.Context) *job.Values {
	return c.jobs.openOwnerValues(ctx, job.PlanBlobOwner, time.Time{})
}

// storePlan stores a plan for the jobs that start on it, and its recipe's name
// for listing those jobs. Neither row expires.
func (c *planCatalog) storePlan(ctx context.Context, recipePlan *plan.Plan) error {
	if _, isStored := c.storedHashes.Load(recipePlan.Hash); isStored {
		return nil
	}
	rows, key := c.jobs.rows, job.BuildPlanKey(recipePlan.Name, recipePlan.Hash)
	row, err := rows.GetRow(ctx, key)
	if err != nil {
		return err
	}
	if row == nil {
		payload, err := c.openValues(ctx).StoreValue(value.Bytes(recipePlan.Encode()))
		if err != nil {
			return err
		}
		_, err = rows.Write(ctx, store.InOrder, c.buildNameWrite(recipePlan.Name),
			store.Write{Row: store.Row{Key: key, Version: rows.Nonce(), Data: store.Marshal(payload)}})
		if err != nil {
			return err
		}
	}
	c.storedHashes.Store(recipePlan.Hash, nil)
	return nil
}

// buildNameWrite returns the write that lists recipe among those that have had jobs.
func (c *planCatalog) buildNameWrite(recipe string) store.Write {
	return store.Write{Row: store.Row{Key: store.Key{Partition: job.RecipesPartition, Sort: recipe}, Version: c.jobs.rows.Nonce()}}
}

func (c *planCatalog) storeName(ctx context.Context, recipe string) error {
	_, err := c.jobs.rows.Write(ctx, store.InOrder, c.buildNameWrite(recipe))
	return err
}

// listStoredNames returns the recipes that have had jobs.
func (c *planCatalog) listStoredNames(ctx context.Context) ([]string, error) {
	var names []string
	for rows, err := range store.Pages(ctx, c.jobs.rows, store.Query{Partition: job.RecipesPartition, Limit: 2 * pageSize}) {
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			names = append(names, row.Sort)
		}
	}
	return names, nil
}

// loadProgram returns the plan of recipe that has hash.
func (c *planCatalog) loadProgram(ctx context.Context, recipe, hash string) (*interpreter.Program, error) {
	if cached, ok := c.programs.Load(hash); ok {
		return cached.(*interpreter.Program), nil
	}
	if deployed := c.getDeployed(recipe); deployed != nil && deployed.Hash == hash {
		return c.getProgram(deployed), nil
	}
	keys := []store.Key{job.BuildPlanKey(recipe, hash), job.BuildFormat1PlanKey(hash)}
	if deployed := c.getDeployed(recipe); deployed != nil && deployed.RenamedFrom != "" {
		keys = append(keys, job.BuildPlanKey(deployed.RenamedFrom, hash))
	}
	rows, err := c.jobs.rows.Get(ctx, keys...)
	if err != nil {
		return nil, err
	}
	row := cmp.Or(rows...)
	if row == nil {
		return nil, fmt.Errorf("%w: plan %s is not in the store", errPlanUnusable, hash)
	}
	var payload job.Payload
	if err := store.Unmarshal(row.Data, &payload); err != nil {
		return nil, err
	}
	content, err := c.openValues(ctx).LoadValue(payload)
	if err != nil {
		return nil, err
	}
	data, _ := content.(value.Bytes)
	recipePlan, err := c.decodePlan(bytes.Clone(data))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errPlanUnusable, err)
	}
	if recipePlan.Hash != hash {
		return nil, fmt.Errorf("%w: the stored plan %s was changed, and now has the hash %s", errPlanUnusable, hash, recipePlan.Hash)
	}
	return c.getProgram(recipePlan), nil
}

// copyPlans makes the stored plans of oldName available to newName.
func (c *planCatalog) copyPlans(ctx context.Context, oldName, newName string) error {
	for rows, err := range store.Pages(ctx, c.jobs.rows, store.Query{Partition: job.BuildPlanPartition(oldName), Limit: pageSize}) {
		if err != nil {
			return err
		}
		writes := make([]store.Write, len(rows))
		for index, row := range rows {
			writes[index].Row = *row
			writes[index].Partition = job.BuildPlanPartition(newName)
		}
		if _, err := c.jobs.rows.Write(ctx, store.Independent, writes...); err != nil {
			return err
		}
	}
	return nil
}
