package trigger

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/value"
)

const (
	// maxBatch keeps a job's identities within one commit.
	maxBatch = 100_000
	// itemsInCommit is about how many items are held before their jobs are stored.
	itemsInCommit = 5000
)

// errOvertaken says that another poll, or a reset, has moved the cursor.
var errOvertaken = errors.New("the cursor has moved")

func (p *poller) jobSize() int { return min(max(p.plan.Trigger.Poll.Batch, 1), maxBatch) }

// commitSize is a number of items that fills whole jobs.
func (p *poller) commitSize() int {
	return p.jobSize() * min(max(itemsInCommit/p.jobSize(), 1), engine.MaxJobsInCommit)
}

// deliver stores the items' jobs, their identities and the cursor, all or none.
func (p *poller) deliver(items []fresh) error {
	var jobs []*job.Job
	for part := range slices.Chunk(items, p.jobSize()) {
		j, err := p.jobFor(part)
		if err != nil {
			return err
		}
		if p.cursor.Delivered += int64(len(part)); j != nil {
			jobs = append(jobs, j)
		}
	}
	pages, err := p.remember(items)
	if err != nil {
		return err
	}
	return p.commit(jobs, pages...)
}

// remember returns the writes of the items' seen pages.
func (p *poller) remember(items []fresh) (writes []store.Write, err error) {
	for part := range slices.Chunk(items, identitiesInPage) {
		page, err := newSeenPage(p.cursor.Pages, part)
		if err != nil {
			return nil, err
		}
		p.cursor.Pages++
		writes = append(writes, store.Write{Row: store.Row{Key: p.cursor.buildPageKey(page.Number), Version: p.e.Store.Nonce(), Data: store.Marshal(page)}})
	}
	return writes, nil
}

func (p *poller) jobFor(items []fresh) (*job.Job, error) {
	poll, event := p.plan.Trigger.Poll, items[0].Data
	if poll.Batch > 0 {
		list := make(value.List, len(items))
		for i, item := range items {
			list[i] = item.Data
		}
		event = value.NewRecord().Set(poll.Spec.Many, list)
	} else if poll.Spec.One != "" {
		event = value.NewRecord().Set(poll.Spec.One, event)
	}
	key := fmt.Sprint(p.cursor.Epoch, "/", p.cursor.Delivered)
	return Prepare(p.ctx, p.e, p.plan, key, job.Cause{Kind: p.plan.Trigger.Kind}, event)
}

func (p *poller) commit(jobs []*job.Job, others ...store.Write) error {
	write := p.e.Store.BuildReplacement(p.row, store.Row{Key: cursorKey(p.plan), Data: store.Marshal(p.cursor)})
	ok, err := p.e.Client.StartJobsWith(p.ctx, jobs, append(others, write)...)
	if err == nil && !ok {
		return errOvertaken
	}
	if err == nil {
		p.row = &write.Row
	}
	return err
}
