package secret_test

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/secret"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/store/memory"
)

// laggingSource returns a replaced value for two more reads, as Secrets Manager may.
type laggingSource struct {
	secret.Source
	mutex             sync.Mutex
	current, previous string
	staleReadCount    int
}

func (*laggingSource) Refresh(string) {}

func (s *laggingSource) Get(context.Context, string) (string, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.staleReadCount > 0 {
		s.staleReadCount--
		return s.previous, nil
	}
	return s.current, nil
}

func (s *laggingSource) Put(_ context.Context, _, text string) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.current, s.previous, s.staleReadCount = text, s.current, 2
	return nil
}

func TestProcessesShareOneTokenForEachExpiry(t *testing.T) {
	rows, source := new(memory.Store), &laggingSource{current: "refresh-0"}
	var issuedCount atomic.Int64
	// getToken is a new process that needs a token. A new token is due at renewAt.
	getToken := func(rejected string, renewAt time.Time) string {
		vault := secret.New(source, store.NewClient(rows, nil, nil))
		token, err := vault.ShareToken(t.Context(), action.TokenRequest{Identity: "crm", Secrets: []action.Secret{"REFRESH"}, Rejected: rejected, Issue: func() (action.Token, error) {
			err := vault.Rotate(t.Context(), "REFRESH", func(current string) (string, error) {
				if current != fmt.Sprint("refresh-", issuedCount.Load()) {
					return "", fmt.Errorf("%s was sent again, so the grant is revoked", current)
				}
				return fmt.Sprint("refresh-", issuedCount.Add(1)), nil
			})
			return action.Token{Text: fmt.Sprint("access-", issuedCount.Load()), RenewAt: renewAt}, err
		}})
		if err != nil {
			t.Error(err)
		}
		return token.Text
	}
	expectToken := func(rejected, expected string) {
		var group sync.WaitGroup
		for range 10 {
			group.Go(func() {
				if actual := getToken(rejected, time.Now().Add(time.Hour)); actual != expected {
					t.Errorf("got %q, expected %q", actual, expected)
				}
			})
		}
		group.Wait()
	}
	expectToken("", "access-1")
	expectToken("access-1", "access-2")
	getToken("access-2", time.Now().Add(-time.Second))
	expectToken("", "access-4")
	for _, row := range rows.All() {
		if bytes.Contains(row.Data, []byte("access-")) || bytes.Contains(row.Data, []byte("refresh-")) {
			t.Errorf("the row %v has a token in plain text", row.Key)
		}
	}
}
