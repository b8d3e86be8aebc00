package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

// renameGracePeriod is how long each sweep looks for jobs under a former name,
// since functions of the earlier deploy may still create some.
const renameGracePeriod = time.Hour

// startRename moves the cursors, plans and flags of oldName to newName. Each part is idempotent.
func (s *nameStore) startRename(ctx context.Context, oldName, newName string) error {
	if err := s.setRetiringName(ctx, oldName); err != nil {
		return err
	}
	err := cmp.Or(s.moveCursors(ctx, oldName, newName), s.plans.copyPlans(ctx, oldName, newName), s.incidents.clearRecipeIncidents(ctx, oldName), s.plans.storeName(ctx, newName))
	if err != nil {
		return err
	}
	return s.controls.setFlags(ctx, func(control *job.Control) {
		if control.GetSuccessor(oldName) == "" {
			control.Rename(oldName, newName, s.jobs.now())
		}
	})
}

func (s *nameStore) setRetiringName(ctx context.Context, name string) error {
	_, err := s.controls.modifyControl(ctx, func(control *job.Control) bool {
		control.RetiringName = name
		return control.GetSuccessor(name) == ""
	})
	return err
}

// IsFormerName is job.Control.IsFormerName on flags that are read now.
func (c *Client) IsFormerName(ctx context.Context, recipe string) (bool, error) {
	control, err := c.controls.readControl(ctx)
	return err == nil && control.IsFormerName(recipe), err
}

// moveRenamedJobs moves the jobs of each recent rename, unfinished ones first.
func (s *nameStore) moveRenamedJobs(ctx context.Context) error {
	control := s.controls.getCached()
	for _, oldName := range slices.Sorted(maps.Keys(control.Renames)) {
		rename := control.Renames[oldName]
		newName := rename.NewName
		// A new recipe with the former name may have jobs of its own already.
		if !rename.MayHaveJobs || s.plans.getDeployed(oldName) != nil {
			continue
		}
		if err := s.moveJobs(ctx, oldName, newName, job.Queued, job.Failed, job.Cancelled, job.Succeeded); err != nil {
			return err
		}
		if s.jobs.now().Sub(rename.At) > renameGracePeriod {
			if err := s.finishRename(ctx, oldName); err != nil {
				return err
			}
		}
	}
	return nil
}

// moveJobsOfUnknownNames covers a recipe that was renamed before its first job. That rename
// is never recorded, yet a function of the earlier deploy may still queue jobs under the former name.
func (s *nameStore) moveJobsOfUnknownNames(ctx context.Context) (err error) {
	for _, deployed := range s.plans.listDeployed() {
		foundAt, isUnknown := s.unknownNames.Load(deployed.RenamedFrom)
		if isUnknown && s.jobs.now().Sub(foundAt.(job.Instant)) <= renameGracePeriod {
			err = cmp.Or(err, s.moveJobs(ctx, deployed.RenamedFrom, deployed.Name, job.Queued))
		}
	}
	return err
}

// moveJobs moves the jobs that have one of statuses, in which Queued stands for all unfinished jobs.
func (s *nameStore) moveJobs(ctx context.Context, oldName, newName string, statuses ...job.Status) error {
	for _, status := range statuses {
		for shard := range s.jobs.listShardCount {
			if err := s.moveListedJobs(ctx, job.BuildListPartition(oldName, status, shard), oldName, newName); err != nil {
				return err
			}
		}
		if status == job.Queued {
			s.scheduler.dispatchRecipe(ctx, newName)
			s.scheduler.dispatchRecipe(ctx, oldName) // it deletes the stale queue rows
		}
	}
	return nil
}

func (s *nameStore) finishRename(ctx context.Context, oldName string) error {
	if _, err := s.jobs.rows.Write(ctx, store.InOrder, buildDelete(store.Key{Partition: job.RecipesPartition, Sort: oldName})); err != nil {
		return err
	}
	_, err := s.controls.modifyControl(ctx, func(control *job.Control) bool {
		rename, isKnown := control.Renames[oldName]
		if isKnown {
			rename.MayHaveJobs = false
			control.Renames[oldName] = rename
		}
		return isKnown
	})
	return err
}

// moveCursors keeps a cursor that newName already has.
func (s *nameStore) moveCursors(ctx context.Context, oldName, newName string) error {
	rows, err := s.jobs.rows.Query(ctx, store.Query{Partition: job.BuildTriggerPartition(oldName), Limit: pageSize})
	for i := 0; i < len(rows) && err == nil; i++ {
		moved := *rows[i]
		moved.Partition = job.BuildTriggerPartition(newName)
		remove := store.Write{Verb: store.Delete, Row: store.Row{Key: rows[i].Key}, If: store.IfVersion, Expect: rows[i].Version}
		var outcomes []store.Outcome
		outcomes, err = s.jobs.rows.Write(ctx, store.Atomic, s.jobs.rows.BuildReplacement(nil, moved), remove)
		switch {
		case err != nil:
		case outcomes[0].Conflict:
			err = s.jobs.rows.CompareAndSwap(ctx, buildDelete(rows[i].Key))
		case outcomes[1].Conflict:
			err = store.ErrConflict
		}
	}
	return err
}

// moveListedJobs moves the jobs of one list-index partition.
func (s *nameStore) moveListedJobs(ctx context.Context, partition, oldName, newName string) error {
	for rows, err := range store.Pages(ctx, s.jobs.rows, store.Query{Index: store.ByListed, Partition: partition, Limit: pageSize}) {
		if err != nil {
			return err
		}
		ids := make([]string, len(rows))
		for i, row := range rows {
			ids[i] = job.ParseSortKey(row.Listed.Sort)
		}
		jobs, err := s.jobs.loadJobs(ctx, slices.Compact(ids)...)
		if err != nil {
			return err
		}
		var ended []store.Write
		for _, j := range jobs {
			switch {
			case j == nil || j.Recipe != oldName:
			case j.Status.Ended(): // one that conflicts was restarted or purged, and the sweeper moves the former
				j.Recipe = newName
				ended = append(ended, s.jobs.buildWrite(j))
			default:
				err = cmp.Or(err, s.moveJob(ctx, j, newName))
			}
		}
		if err == nil && len(ended) > 0 {
			_, err = s.jobs.rows.Write(ctx, store.Independent, ended...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// moveJob moves an unfinished job, with its queue row or its slot, to newName, and notifies it there.
func (s *nameStore) moveJob(ctx context.Context, j *job.Job, newName string) error {
	rows := s.jobs.rows
	for j != nil && j.Recipe != newName {
		moved := j.Clone()
		moved.Recipe = newName
		var writes []store.Write
		if j.IsInQueue() {
			writes = append(writes, buildDelete(job.BuildQueueKey(j)), store.Write{Row: store.Row{Key: job.BuildQueueKey(moved), Version: rows.Nonce()}})
		} else if j.Slot > 0 {
			slots, err := s.scheduler.loadSlots(ctx, moved.GetQueue())
			if err != nil {
				return err
			}
			moved.Slot = findFreeSlot(slots, moved.GetQueue(), 1)
			writes = append(writes, buildDelete(j.GetQueue().BuildSlotKey(j.Slot)), rows.BuildReplacement(nil, store.Row{Key: moved.GetQueue().BuildSlotKey(moved.Slot)}))
		}
		err := rows.CompareAndSwap(ctx, append(writes, s.jobs.buildWrite(moved))...)
		if err == nil && !moved.IsInQueue() { // its notification, or its watch, names the old function
			s.scheduler.notifier.tryPublish(ctx, newNotification(moved))
		}
		if !errors.Is(err, store.ErrConflict) {
			return err
		}
		j, err = s.jobs.loadJob(ctx, j.ID)
		if err != nil {
			return err
		}
	}
	return nil
}

// resolveName returns the current name of recipe, which a plan from before a rename may have used.
func (s *nameStore) resolveName(recipe string) string {
	if s.plans.getDeployed(recipe) != nil {
		return recipe
	}
	renamed := cmp.Or(s.controls.getCached().GetSuccessor(recipe), recipe)
	if s.plans.getDeployed(renamed) != nil {
		return renamed
	}
	return cmp.Or(s.plans.getSuccessor(renamed), renamed)
}
