package engine

import (
	"context"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/store"
)

// renewalThreshold is how much of the margin in a job's expiry, which is
// job.DedupeWindow, may be used up before the job's data is renewed.
const renewalThreshold = 3 * 24 * time.Hour

// renewIfBlocked extends the expiry of an unfinished job's data, and of its
// children, once pauses have moved its deadline close to that expiry. It changes
// j, which the caller must then store.
func (s *jobStore) renewIfBlocked(ctx context.Context, j *job.Job, control *job.Control) error {
	now := s.now()
	j.MarkJournalLostIfFormat1(now)
	blockedTime := control.SumBlockedTime(j, now)
	if blockedTime-j.ExpiryExtension <= renewalThreshold {
		return nil
	}
	renewed := j.Clone()
	renewed.ExpiryExtension = 2 * blockedTime // doubling keeps the number of renewals logarithmic
	err := s.renewData(ctx, renewed)
	if err == nil {
		err = s.renewChildren(ctx, renewed)
	}
	if err == nil {
		j.ExpiryExtension = renewed.ExpiryExtension
	}
	return err
}

// renewData sets the expiry of j's blobs, journal and snapshot to j's current expiry.
func (s *jobStore) renewData(ctx context.Context, j *job.Job) error {
	values := s.openValues(ctx, j)
	names, err := s.blobs.List(ctx, j.ID)
	if err == nil {
		err = values.CopyBlobsFrom(j.ID, names)
	}
	if err != nil {
		return err
	}
	return s.rewriteRows(ctx, j.ID, func(row *store.Row) store.Write {
		write := store.Write{Row: *row, If: store.IfVersion, Expect: row.Version}
		write.Expires = values.Expires
		return write
	})
}

// renewChildren keeps parent's children, and their chunks, for as long as parent.
// Otherwise a call would find no child, and create it a second time.
func (s *jobStore) renewChildren(ctx context.Context, parent *job.Job) error {
	children, err := journal.ReadChildren(ctx, s.rows, parent.ID)
	if err != nil {
		return err
	}
	ids, expiry := job.ListUniqueIDs(append(children, parent.UnrecordedChildren...)), parent.GetExpiry(s.now())
	isChunkRenewed := map[string]bool{"": true}
	for page := range slices.Chunk(ids, childPageSize) {
		records, err := s.loadJobs(ctx, page...)
		if err != nil {
			return err
		}
		for _, child := range records {
			if child == nil || child.Purged || child.Parent.RetainUntil >= expiry {
				continue
			}
			if chunk := child.Parent.Chunk; !isChunkRenewed[chunk] {
				isChunkRenewed[chunk] = true
				_, err = s.rows.Write(ctx, store.InOrder, store.Write{Verb: store.AddMembers, Row: store.Row{Key: job.BuildChunkKey(chunk), Expires: expiry.Time()}})
			}
			if err == nil {
				err = s.renewChild(ctx, child, expiry)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// renewChild writes the child's record last, so that an interrupted renewal resumes with it.
func (s *jobStore) renewChild(ctx context.Context, child *job.Job, expiry job.Instant) error {
	renewed := child.Clone()
	renewed.Parent.RetainUntil = expiry
	err := s.renewData(ctx, renewed)
	if err == nil && child.Status != job.Succeeded { // the parent may restart it
		err = s.renewChildren(ctx, renewed)
	}
	if err != nil {
		return err
	}
	_, err = s.updateJob(ctx, child, func(j *job.Job) bool {
		if j.Purged {
			return false
		}
		j.Parent.RetainUntil = max(j.Parent.RetainUntil, expiry)
		return true
	})
	return err
}
