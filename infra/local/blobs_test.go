package local_test

import (
	"testing"

	"github.com/tadka/tadka/infra/local"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/store/storetest"
)

func TestBlobs(t *testing.T) {
	storetest.Blobs(t, func(t *testing.T) store.Blobs { return local.Blobs{Dir: t.TempDir()} })
}
