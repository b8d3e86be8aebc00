// Package table keeps a project's tables in the job store. A table is one
// partition in the order of its key, so a search by the key or by its first
// columns reads only what it finds. Repeated searches by other columns use an
// in-memory index, after EnableIndexes. Deleted rows move to a second
// partition, where they expire.
package table

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/text"
	"github.com/tadka/tadka/shared/value"
)

// TypeTable is the type of every error that a recipe or a person is at fault for.
const TypeTable = "table"

// pageRows is how many rows are read or written at once.
const pageRows = 500

// Store is the tables of one environment.
type Store struct {
	rows  store.Store
	clock store.Clock
	// ready maps a weak.Pointer[action.Table] to its storage name, once the table
	// is known to be seeded and stored under its declared key.
	ready *sync.Map
	// batches orders the adds that the clock cannot tell apart.
	batches atomic.Uint64
	// searchIndex is nil unless EnableIndexes has set it.
	searchIndex func(ctx context.Context, t *Table, f *filter, scan rowPages) rowPages
}

// NewStore returns the tables stored in rows. A nil clock defaults to store.SystemClock.
func NewStore(rows store.Store, clock store.Clock) *Store {
	return &Store{rows: rows, ready: new(sync.Map), clock: cmp.Or[store.Clock](clock, store.SystemClock{})}
}

type storeContextKey struct{}

// WithStore returns a context in which the table actions use s.
func WithStore(ctx context.Context, s *Store) context.Context {
	return context.WithValue(ctx, storeContextKey{}, s)
}

// Table is an open table.
type Table struct {
	*action.Table
	store *Store
	// storageName names the table's partitions. It is unchanged by a rename.
	storageName string
	zone        *time.Location
	retention   time.Duration
	schema      *value.Type
	shape       *value.Shape
	// rekeyed says that the rows were stored under another key than the declared one.
	rekeyed bool
}

func refuse(format string, args ...any) error { return action.Errorf(TypeTable, format, args...) }

// unknown is the error for a name that is not among the known ones.
func unknown(what, name string, known []string) error {
	return refuse("%s %s%s", what, name, text.DidYouMean(name, known))
}

// Find returns a table's declaration.
func Find(tables map[string]*action.Table, name string) (*action.Table, error) {
	if declared := tables[name]; declared != nil {
		return declared, nil
	}
	return nil, unknown("there is no table", name, slices.Sorted(maps.Keys(tables)))
}

// describe returns a table that can check rows, but has no store.
func describe(declared *action.Table, zone *time.Location) *Table {
	schema := value.RecordOf(declared.Columns...)
	return &Table{Table: declared, zone: zone, schema: schema, shape: value.NewShape(schema.FieldNames()...)}
}

// Open returns the table name among tables, which are all of the project's. Its
// seed fills it on first use. Times with no offset are in zone, and rows deleted
// through it can be restored for retention.
func (s *Store) Open(ctx context.Context, tables map[string]*action.Table, name string, zone *time.Location, retention time.Duration) (*Table, error) {
	declared, err := Find(tables, name)
	if err != nil {
		return nil, err
	}
	t := describe(declared, zone)
	t.store, t.retention = s, retention
	cacheKey := weak.Make(declared)
	if storageName, isReady := s.ready.Load(cacheKey); isReady {
		t.storageName = storageName.(string)
		return t, nil
	}
	var stored state
	t.storageName, stored, err = s.resolveTable(ctx, tables, name)
	if err != nil {
		return nil, err
	}
	if stored.Key != t.keySignature() {
		t.rekeyed, err = s.hasRows(ctx, t.storageName)
		if t.rekeyed || err != nil {
			return t, err
		}
	}
	needsSeed := t.Seed != "" && !stored.Seeded
	if needsSeed {
		if _, err := t.put(ctx, t.readSeed(), writing{mode: seed}); err != nil {
			return nil, within("the seed of "+t.Name, err)
		}
	}
	if needsSeed || stored.Key != t.keySignature() {
		if err := t.storeKeySignature(ctx, needsSeed); err != nil {
			return nil, err
		}
	}
	s.ready.Store(cacheKey, t.storageName)
	runtime.AddCleanup(declared, s.ready.Delete, any(cacheKey))
	return t, nil
}

// storeKeySignature records that the rows are stored under the declared key.
func (t *Table) storeKeySignature(ctx context.Context, isSeeded bool) error {
	_, err := t.store.modifyState(ctx, t.storageName, func(s *state) { s.Key, s.Seeded = t.keySignature(), s.Seeded || isSeeded })
	return err
}

// GetZone returns the zone of times that have no offset.
func (t *Table) GetZone() *time.Location { return t.zone }

func (t *Table) keySignature() string {
	var parts []string
	for _, name := range t.Key {
		column, _ := t.schema.Field(name)
		parts = append(parts, name+": "+column.Type.String())
	}
	return strings.Join(parts, ", ")
}

func (t *Table) partition(deleted bool) string { return buildPartition(t.storageName, deleted) }

func buildPartition(storageName string, deleted bool) string {
	if deleted {
		return "table-deleted/" + storageName
	}
	return store.LoggedPartitionPrefix + storageName
}

// storage marks a failure of the store, so that the job is tried again instead of failing.
func storage(err error) error {
	if err == nil {
		return nil
	}
	return &value.StorageError{Err: err}
}

// within says where a refusal arose.
func within(place string, err error) error { return refuse("%s: %w", place, err) }

func (s *Store) get(ctx context.Context, keys ...store.Key) ([]*store.Row, error) {
	rows, err := s.rows.Get(ctx, keys...)
	return rows, storage(err)
}

func (s *Store) write(ctx context.Context, writes ...store.Write) ([]store.Outcome, error) {
	if len(writes) == 0 {
		return nil, nil
	}
	outcomes, err := s.rows.Write(ctx, store.Independent, writes...)
	return outcomes, storage(err)
}

func (s *Store) stamp() string { return fmt.Sprintf("%0*x", stampLength, s.clock.Now().UnixMicro()) }

const stampLength = 14
