package filestore

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tadka/tadka/shared/action"
)

// observationInterval is the maximum time between the two listings of one poll.
const observationInterval = 2 * time.Second

// Listing is what the entries of one poll share.
type Listing struct {
	// Settle is nil unless the trigger sets it.
	Settle *time.Duration
	// listAgain returns the etags by key, from a second listing after a pause.
	listAgain func() (map[string]string, error)
}

func (l *Listing) getSettle() time.Duration {
	if l.Settle == nil {
		return DefaultSettle
	}
	return *l.Settle
}

func (s *source) newListing(ctx context.Context) *Listing {
	listing := &Listing{Settle: s.Settle}
	listing.listAgain = sync.OnceValues(func() (map[string]string, error) {
		time.Sleep(min(listing.getSettle(), observationInterval))
		listContext, cancel := context.WithTimeout(ctx, action.DefaultTimeout)
		defer cancel()
		etags := map[string]string{}
		return etags, s.visitObjects(listContext, s.store, func(object Object) error {
			etags[object.Key] = object.ETag
			return nil
		})
	})
	return listing
}

// RemoteEntry is the action.Entry of a server that reports only sizes and modification times.
type RemoteEntry struct {
	*Object
	Listing *Listing
}

// GetFingerprint implements action.Entry.
func (e RemoteEntry) GetFingerprint() string { return e.ETag }

// IsComplete also compares two listings, since the server's clock may be wrong.
func (e RemoteEntry) IsComplete() (bool, error) {
	settle := e.Listing.getSettle()
	if settle == 0 || !e.HasSettled(settle) {
		return settle == 0, nil
	}
	etags, err := e.Listing.listAgain()
	return etags[e.Key] == e.ETag, err
}

// ReadVersion implements action.Entry.
func (e RemoteEntry) ReadVersion(context.Context) (string, error) { return e.ETag, nil }

// AtomicEntry is the action.Entry of a store in which a file appears only once it is complete.
type AtomicEntry struct{ *Object }

// GetFingerprint implements action.Entry.
func (AtomicEntry) GetFingerprint() string { return "" }

// IsComplete implements action.Entry.
func (AtomicEntry) IsComplete() (bool, error) { return true, nil }

// ReadVersion includes ModifiedAt, which distinguishes two uploads of the same content.
func (e AtomicEntry) ReadVersion(context.Context) (string, error) {
	return fmt.Sprint(e.ModifiedAt.Unix(), "/", e.ETag), nil
}

// DefaultSettle is the default of the settle input where a store cannot detect a file's writers.
const DefaultSettle = time.Minute

// HasSettled reports whether o arrived at least settle ago. It also accepts a time far
// in the future, which a wrong clock or a preserved modification time gives.
func (o *Object) HasSettled(settle time.Duration) bool {
	return time.Since(o.ArrivedAt).Abs() >= settle
}
