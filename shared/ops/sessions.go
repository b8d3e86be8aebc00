package ops

import (
	"context"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

// SessionLifetime is the time from sign-in to the end of a session.
const SessionLifetime = 12 * time.Hour

// Identity is what a sign-in established about a user. It is stored.
type Identity struct {
	// User is the name in the audit log.
	User string `cbor:"1,keyasint"`
	// VerifiedEmail is empty unless the provider verified the address.
	VerifiedEmail string   `cbor:"2,keyasint,omitempty"`
	Groups        []string `cbor:"3,keyasint,omitempty"`
}

type storedSession struct {
	Identity  Identity    `cbor:"1,keyasint"`
	ExpiresAt job.Instant `cbor:"2,keyasint"`
}

// buildSessionKey gives each session a partition, so that no query lists them.
func buildSessionKey(id string) store.Key {
	return store.Key{Partition: "session/" + id, Sort: "session"}
}

// CreateSession stores a console session under id, which must be unique and unguessable.
func (o *Ops) CreateSession(ctx context.Context, id string, identity Identity) error {
	expiresAt := o.Clock.Now().Add(SessionLifetime)
	row := store.Row{Key: buildSessionKey(id), Data: store.Marshal(storedSession{identity, job.InstantOf(expiresAt)}), Expires: expiresAt}
	return o.rows.CompareAndSwap(ctx, o.rows.BuildReplacement(nil, row))
}

// GetSession returns the identity of the session id, or nil if the session is unknown, deleted or expired.
func (o *Ops) GetSession(ctx context.Context, id string) (*Identity, error) {
	row, err := o.rows.GetRow(ctx, buildSessionKey(id))
	if row == nil {
		return nil, err
	}
	var session storedSession
	err = store.Unmarshal(row.Data, &session)
	if err != nil || !o.Clock.Now().Before(session.ExpiresAt.Time()) {
		return nil, err
	}
	return &session.Identity, nil
}

// DeleteSession ends the session id in every process.
func (o *Ops) DeleteSession(ctx context.Context, id string) error {
	return o.rows.CompareAndSwap(ctx, store.Write{Verb: store.Delete, Row: store.Row{Key: buildSessionKey(id)}})
}
