package storetest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/tadka/tadka/shared/store"
)

// Blobs tests an store.Blobs. open must give an empty one each time.
func Blobs(t *testing.T, open func(t *testing.T) store.Blobs) {
	for name, test := range map[string]func(blobs){
		"RoundTrip":     blobRoundTrip,
		"BrokenStream":  brokenStream,
		"Copy":          copyBlobs,
		"ListAndDelete": listAndDelete,
		"RacingWriters": racingWriters,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(blobs{t, open(t)})
		})
	}
}

// blobs is a Blobs whose errors fail the test.
type blobs struct {
	*testing.T
	port store.Blobs
}

func blob(owner, name string) store.BlobKey { return store.BlobKey{Owner: owner, Name: name} }

func tomorrow() time.Time { return time.Now().Add(24 * time.Hour) }

func (b blobs) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b blobs) put(key store.BlobKey, content []byte, expires time.Time) {
	b.Helper()
	// A stream has no length and cannot seek.
	b.must(b.port.Put(b.Context(), key, struct{ io.Reader }{bytes.NewReader(content)}, expires))
}

func (b blobs) read(key store.BlobKey) []byte {
	b.Helper()
	r, err := b.port.Get(b.Context(), key)
	b.must(err)
	defer r.Close()
	content, err := io.ReadAll(r)
	b.must(err)
	return content
}

func (b blobs) holds(key store.BlobKey, want []byte) {
	b.Helper()
	if got := b.read(key); !bytes.Equal(got, want) {
		b.Fatalf("%v holds %d bytes (%.20q), want %d (%.20q)", key, len(got), got, len(want), want)
	}
}

func (b blobs) lacks(key store.BlobKey) {
	b.Helper()
	if _, err := b.port.Get(b.Context(), key); !errors.Is(err, store.ErrNoBlob) {
		b.Fatalf("reading %v gave %v, want ErrNoBlob", key, err)
	}
}

func (b blobs) lists(owner string, want ...string) {
	b.Helper()
	got, err := b.port.List(b.Context(), owner)
	b.must(err)
	if slices.Sort(got); !slices.Equal(got, want) {
		b.Fatalf("%s has %q, want %q", owner, got, want)
	}
}

func blobRoundTrip(b blobs) {
	key := blob("job-1", "a_b.1")
	b.lacks(key)
	for i, size := range []int{0, 20<<20 + 1, 5} {
		content := make([]byte, size)
		_, err := rand.NewChaCha8([32]byte{}).Read(content)
		b.must(err)
		b.put(key, content, []time.Time{{}, tomorrow(), time.Now().AddDate(50, 0, 0)}[i])
		b.holds(key, content)
	}
}

func brokenStream(b blobs) {
	kept, fresh, broken := blob("job", "kept"), blob("job", "fresh"), errors.New("the source broke")
	b.put(kept, []byte("whole"), tomorrow())
	for _, key := range []store.BlobKey{kept, fresh} {
		stream := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(broken))
		if err := b.port.Put(b.Context(), key, stream, tomorrow()); !errors.Is(err, broken) {
			b.Fatalf("Put gave %v, want the stream's error", err)
		}
	}
	b.holds(kept, []byte("whole"))
	b.lacks(fresh)
	b.lists("job", "kept")
}

func copyBlobs(b blobs) {
	from, to, content := blob("parent", "a"), blob("child", "b"), []byte("content")
	for _, target := range []store.BlobKey{to, from} {
		if err := b.port.Copy(b.Context(), from, target, tomorrow()); !errors.Is(err, store.ErrNoBlob) {
			b.Fatalf("copying nothing to %v gave %v, want ErrNoBlob", target, err)
		}
	}
	b.put(from, content, tomorrow())
	for _, target := range []store.BlobKey{to, to, from} {
		b.must(b.port.Copy(b.Context(), from, target, tomorrow().AddDate(0, 3, 0)))
		b.holds(target, content)
	}
	b.put(from, []byte("changed"), tomorrow())
	b.holds(to, content)
	b.must(b.port.Delete(b.Context(), "parent"))
	b.holds(to, content)
}

func listAndDelete(b blobs) {
	b.lists("job")
	for _, key := range []store.BlobKey{blob("job", "b"), blob("job", "a"), blob("job2", "c")} {
		b.put(key, []byte(key.Name), tomorrow())
	}
	b.lists("job", "a", "b")
	for range 2 {
		b.must(b.port.Delete(b.Context(), "job"))
	}
	b.lists("job")
	b.lacks(blob("job", "a"))
	b.lists("job2", "c")
}

func racingWriters(b blobs) {
	const size = 100_000
	key := blob("job", "a")
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			if err := b.port.Put(b.Context(), key, strings.NewReader(strings.Repeat(fmt.Sprint(i), size)), tomorrow()); err != nil {
				b.Error(err)
			}
		})
	}
	group.Wait()
	if got := b.read(key); len(got) != size || bytes.Count(got, got[:1]) != size {
		b.Fatalf("the blob's %d bytes are not one writer's", len(got))
	}
}
