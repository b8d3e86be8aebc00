package memory_test

import (
	"testing"

	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/store/memory"
	"github.com/tadka/tadka/shared/store/storetest"
)

func TestStore(t *testing.T) {
	storetest.Store(t, func(*testing.T) store.Store { return new(memory.Store) })
}

func TestBlobs(t *testing.T) {
	storetest.Blobs(t, func(*testing.T) store.Blobs { return new(memory.Blobs) })
}
