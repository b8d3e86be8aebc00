package filestore

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/content"
	"github.com/tadka/tadka/shared/value"
)

type pollInputs struct {
	selection
	Settle *time.Duration `input:"settle" help:"In a folder or on an SFTP server, how long a file must be unchanged before it is delivered. Unless set, 1m, or 10s where the system reports whether the file is open for writing."`
}

// DefinePoll returns the family's new_files poll.
func (f Family) DefinePoll() *action.Poll {
	return action.DefinePoll(action.Poll{
		Name:        f.Name + ".new_files",
		Help:        "Start a job for each file that is added or replaced. Fetch it with " + f.Name + ".get.",
		Example:     f.formatExample("new_files", "prefix: incoming/\npattern: \"*.csv\"\nsince: beginning\nevery: 5m"),
		Connections: f.Kinds,
		Many:        "files",
		Item:        objectType,
		Check:       func(inputs *value.Record) error { return content.CheckPatternInput(inputs, nil, nil) },
	}, func(_ context.Context, call *action.Call, in pollInputs) (action.Source, error) {
		return &source{store: call.Connection.(Store), pollInputs: in}, nil
	})
}

// temporaryExtensions are what transfer clients append to a file's name until it is complete.
var temporaryExtensions = []string{".part", ".partial", ".filepart", ".crdownload", ".tmp"}

// temporaryName matches rsync's temporary files and Microsoft Office's lock files.
var temporaryName = regexp.MustCompile(`^(\..+\.[A-Za-z0-9]{6}|~\$.+)$`)

// source is an action.Inventory. It lists its store once per poll.
type source struct {
	store Store
	pollInputs
	isListed bool
	objects  []Object
}

func (s *source) Start(_ context.Context, since time.Time, now bool) (*action.Position, error) {
	if now {
		since = s.store.GetCurrentTime()
	}
	if since.IsZero() {
		return nil, nil
	}
	return &action.Position{Sort: value.Time{Time: since.UTC()}}, nil
}

func compareArrival(a, b Object) int {
	return cmp.Or(a.ArrivedAt.Compare(b.ArrivedAt), cmp.Compare(a.Key, b.Key))
}

func (s *source) isTemporary(key string) bool {
	name := path.Base(key)
	if temporaryName.MatchString(name) && !strings.HasPrefix(s.Pattern, name[:1]) {
		return true
	}
	extension := strings.ToLower(path.Ext(name))
	return slices.Contains(temporaryExtensions, extension) && !strings.HasSuffix(strings.ToLower(s.Pattern), extension)
}

func (s *source) listObjects(ctx context.Context) ([]Object, error) {
	if s.isListed {
		return s.objects, nil
	}
	var objects []Object
	err := s.visitObjects(ctx, s.store, func(o Object) error {
		if !s.isTemporary(o.Key) {
			objects = append(objects, o)
		}
		return nil
	})
	slices.SortFunc(objects, compareArrival)
	s.objects, s.isListed = objects, err == nil
	return objects, err
}

func (s *source) Read(ctx context.Context, after *action.Position, limit int) ([]action.Item, error) {
	objects, err := s.listObjects(ctx)
	if err != nil {
		return nil, err
	}
	if after != nil {
		arrivalTime, isTime := after.Sort.(value.Time)
		if !isTime {
			return nil, fmt.Errorf("the cursor's position is %s (expected a time)", value.Describe(after.Sort))
		}
		key, _ := after.Key.(value.String)
		bound := Object{ArrivedAt: arrivalTime.Time, Key: string(key)}
		objects = objects[sort.Search(len(objects), func(index int) bool { return compareArrival(objects[index], bound) > 0 }):]
	}
	var items []action.Item
	for _, o := range objects[:min(limit, len(objects))] {
		items = append(items, o.GetItem())
	}
	return items, nil
}

func (s *source) GetScope() string {
	scope := fmt.Sprintf("%q %q %q", s.store.GetLocation(), s.Prefix, s.Pattern)
	if !s.IsRecursive {
		scope += " non-recursive"
	}
	return scope
}

func (s *source) ListEntries(ctx context.Context) ([]action.Entry, error) {
	objects, err := s.listObjects(ctx)
	listing := s.newListing(context.WithoutCancel(ctx)) // the entries outlive ctx
	entries := make([]action.Entry, len(objects))
	for index := range objects {
		entries[index] = s.store.NewEntry(&objects[index], listing)
	}
	return entries, err
}

// GetItem returns o as the item of a poll.
func (o *Object) GetItem() action.Item {
	position := action.Position{Sort: value.Time{Time: o.ArrivedAt.UTC()}, Key: value.String(o.Key)}
	return action.Item{Position: position, Data: o.buildRecord(), Version: value.String(o.ETag)}
}
