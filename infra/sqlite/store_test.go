package sqlite_test

import (
	"path/filepath"
	"testing"

	"github.com/tadka/tadka/infra/sqlite"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/store/storetest"
)

func TestStore(t *testing.T) {
	storetest.Store(t, func(t *testing.T) store.Store {
		database, err := sqlite.OpenStore(filepath.Join(t.TempDir(), "jobs.db"))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if err := database.Close(); err != nil {
				t.Error(err)
			}
		})
		return database
	})
}
