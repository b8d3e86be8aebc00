package table

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/store"
)

// statePartition has a row for each name that a table has had.
const statePartition = "tables"

// state is the row of one name in statePartition. A rename moves no table rows:
// it maps both names to one storage name, so a plan with either name reads the same rows.
type state struct {
	// Key and Seeded describe the rows whose storage name is this name.
	Key    string `cbor:"1,keyasint"`
	Seeded bool   `cbor:"2,keyasint"`
	// StorageName is the storage name of the table with this name. Empty means the name itself.
	StorageName string `cbor:"3,keyasint,omitempty"`
	// Generation orders the names that share a storage name. The latest has the highest.
	Generation int `cbor:"4,keyasint,omitempty"`
}

// nameIndex is a snapshot of statePartition, and the declarations that it is compared with.
type nameIndex struct {
	store *Store
	// declared maps a name to nil if its declaration is invalid.
	declared map[string]*action.Table
	states   map[string]state
}

func (s *Store) loadNameIndex(ctx context.Context, declared map[string]*action.Table) (*nameIndex, error) {
	index := &nameIndex{store: s, declared: declared, states: map[string]state{}}
	for rows, err := range store.Pages(ctx, s.rows, store.Query{Partition: statePartition, Limit: pageRows}) {
		if err != nil {
			return nil, storage(err)
		}
		for _, row := range rows {
			var decoded state
			if err := store.Unmarshal(row.Data, &decoded); err != nil {
				return nil, err
			}
			index.states[row.Sort] = decoded
		}
	}
	return index, nil
}

// modifyState applies change to the state of name by compare-and-swap.
func (s *Store) modifyState(ctx context.Context, name string, change func(*state)) (state, error) {
	key := store.Key{Partition: statePartition, Sort: name}
	modified, err := store.Modify(ctx, store.NewClient(s.rows, s.clock, nil), key, time.Time{}, func(current *state) bool {
		change(current)
		return true
	})
	if err != nil {
		return state{}, storage(err)
	}
	return *modified, nil
}

func (s *Store) hasRows(ctx context.Context, storageName string) (bool, error) {
	rows, err := s.rows.Query(ctx, store.Query{Partition: buildPartition(storageName, false), Limit: 1})
	return len(rows) > 0, storage(err)
}

func (x *nameIndex) isRegistered(name string) bool {
	_, found := x.states[name]
	return found
}

func (x *nameIndex) getStorageName(name string) string {
	return cmp.Or(x.states[name].StorageName, name)
}

// listAliases returns the registered names that map to storageName, the latest first.
func (x *nameIndex) listAliases(storageName string) []string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(x.states)), func(name string) bool { return x.getStorageName(name) != storageName })
	slices.SortStableFunc(names, func(a, b string) int { return x.states[b].Generation - x.states[a].Generation })
	return names
}

// findOwner returns the latest declared name that maps to storageName, or "".
func (x *nameIndex) findOwner(storageName string) string {
	for _, name := range x.listAliases(storageName) {
		if _, isDeclared := x.declared[name]; isDeclared {
			return name
		}
	}
	return ""
}

func (x *nameIndex) bindName(ctx context.Context, name, storageName string, generation int) (err error) {
	x.states[name], err = x.store.modifyState(ctx, name, func(s *state) { s.StorageName, s.Generation = storageName, generation })
	return err
}

// applyRename maps table.Name and table.RenamedFrom to one storage name. It
// changes nothing if each has rows of its own, or if neither is registered.
func (x *nameIndex) applyRename(ctx context.Context, table *action.Table) error {
	oldName, newName := table.RenamedFrom, table.Name
	oldStorage, newStorage := x.getStorageName(oldName), x.getStorageName(newName)
	if oldName == "" || !x.isRegistered(oldName) && !x.isRegistered(newName) {
		return nil
	}
	if !x.isRegistered(newName) {
		return x.bindName(ctx, newName, oldStorage, x.states[oldName].Generation+1)
	}
	if !x.isRegistered(oldName) {
		return x.bindName(ctx, oldName, newStorage, x.states[newName].Generation-1)
	}
	if oldStorage == newStorage {
		return nil
	}
	oldHasRows, err := x.store.hasRows(ctx, oldStorage)
	if err != nil {
		return err
	}
	if !oldHasRows {
		return x.bindName(ctx, oldName, newStorage, x.states[newName].Generation-1)
	}
	newHasRows, err := x.store.hasRows(ctx, newStorage)
	if err != nil || newHasRows {
		return err
	}
	return x.bindName(ctx, newName, oldStorage, x.states[oldName].Generation+1)
}

func (x *nameIndex) listValidTables() []*action.Table {
	var tables []*action.Table
	for _, name := range slices.Sorted(maps.Keys(x.declared)) {
		if x.declared[name] != nil {
			tables = append(tables, x.declared[name])
		}
	}
	return tables
}

// registerTables applies every declared rename. It then registers the new
// names, unless one of them could be a stranded table's, and returns those tables.
func (x *nameIndex) registerTables(ctx context.Context) (stranded []string, _ error) {
	var newTables []*action.Table
	for _, table := range x.listValidTables() {
		if err := x.applyRename(ctx, table); err != nil {
			return nil, err
		}
		if !x.isRegistered(table.Name) {
			newTables = append(newTables, table)
		}
	}
	if len(newTables) == 0 {
		return nil, nil
	}
	stranded, err := x.listStranded(ctx)
	if err != nil || len(stranded) > 0 {
		return stranded, err
	}
	for _, table := range newTables {
		// A concurrent registration may have set the other fields.
		x.states[table.Name], err = x.store.modifyState(ctx, table.Name, func(s *state) { s.Key = cmp.Or(s.Key, describe(table, nil).keySignature()) })
		if err == nil {
			err = x.applyRename(ctx, table)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// listStranded returns the latest name of each table that has rows which no declaration reaches.
func (x *nameIndex) listStranded(ctx context.Context) ([]string, error) {
	visited := map[string]bool{}
	for name, table := range x.declared {
		visited[x.getStorageName(name)] = true
		if table != nil && table.RenamedFrom != "" {
			visited[x.getStorageName(table.RenamedFrom)] = true
		}
	}
	var stranded []string
	for _, name := range slices.Sorted(maps.Keys(x.states)) {
		storageName := x.getStorageName(name)
		if visited[storageName] {
			continue
		}
		visited[storageName] = true
		hasRows, err := x.store.hasRows(ctx, storageName)
		if err != nil {
			return nil, err
		}
		if hasRows {
			stranded = append(stranded, x.listAliases(storageName)[0])
		}
	}
	return stranded, nil
}

// checkName returns an error if the name of table could refer to two sets of rows.
func (x *nameIndex) checkName(ctx context.Context, table *action.Table) error {
	storageName := x.getStorageName(table.Name)
	if owner := x.findOwner(storageName); owner != "" && owner != table.Name {
		return refuse("%s is a former name of the table %s, and refers to its rows for jobs that started before the rename; "+
			"choose another name, or when those jobs have ended run `tadka tables discard %[1]s`", table.Name, owner)
	}
	oldStorage := x.getStorageName(table.RenamedFrom)
	if table.RenamedFrom == "" || oldStorage == storageName {
		return nil
	}
	for _, name := range []string{oldStorage, storageName} {
		if hasRows, err := x.store.hasRows(ctx, name); !hasRows {
			return err
		}
	}
	return refuse("the table %s has `renamed_from: %s`, but both have rows; to keep those of %[1]s, run `tadka tables discard %[2]s`; "+
		"to keep those of %[2]s, remove renamed_from, run `tadka tables delete %[1]s --all`, and add renamed_from again", table.Name, table.RenamedFrom)
}

// resolveTable returns the storage name of the declared table name, and the state of its rows.
func (s *Store) resolveTable(ctx context.Context, declared map[string]*action.Table, name string) (string, state, error) {
	index, err := s.loadNameIndex(ctx, declared)
	if err != nil {
		return "", state{}, err
	}
	stranded, err := index.registerTables(ctx)
	if err != nil {
		return "", state{}, err
	}
	if !index.isRegistered(name) {
		return "", state{}, refuse("the table %s is new, and %s has rows but is no longer declared; "+
			"if it was renamed, add `renamed_from: %s` to %[1]s in project.yaml; if the rows are not needed, run `tadka tables discard %[3]s`",
			name, strings.Join(stranded, " and "), stranded[0])
	}
	storageName := index.getStorageName(name)
	return storageName, index.states[storageName], index.checkName(ctx, declared[name])
}

// ListNameProblems returns an error for each stranded table and each ambiguous
// name in declared. It writes nothing.
func (s *Store) ListNameProblems(ctx context.Context, declared map[string]*action.Table) (problems []error, _ error) {
	index, err := s.loadNameIndex(ctx, declared)
	if err != nil {
		return nil, err
	}
	stranded, err := index.listStranded(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range stranded {
		problems = append(problems, fmt.Errorf("the table %s has rows but is no longer declared; "+
			"if it was renamed, add `renamed_from: %[1]s` to its new name in project.yaml; if the rows are not needed, run `tadka tables discard %[1]s`", name))
	}
	for _, table := range index.listValidTables() {
		if err := index.checkName(ctx, table); err != nil {
			problems = append(problems, err)
		}
	}
	return problems, nil
}

// Discarded is the result of Discard.
type Discarded struct {
	// Count is the number of deleted rows.
	Count int `json:"count"`
	// FormerNameOf is the declared table that the name no longer refers to, if any.
	FormerNameOf string `json:"former_name_of,omitempty"`
}

// Discard deletes the rows of the undeclared table name, which can be restored
// for retention. If name is a former name of a declared table, Discard deletes
// nothing, and maps name to a new, empty table.
func (s *Store) Discard(ctx context.Context, declared map[string]*action.Table, name string, retention time.Duration) (Discarded, error) {
	index, err := s.loadNameIndex(ctx, declared)
	if err == nil {
		_, err = index.registerTables(ctx)
	}
	if err != nil {
		return Discarded{}, err
	}
	storageName := index.getStorageName(name)
	if owner := index.findOwner(storageName); owner != "" && owner != name {
		// A table's name cannot contain a slash.
		return Discarded{FormerNameOf: owner}, index.bindName(ctx, name, name+"/"+s.stamp(), 0)
	}
	if _, isDeclared := declared[name]; isDeclared {
		return Discarded{}, refuse("the table %s is declared in project.yaml; to delete its rows, run `tadka tables delete %[1]s --all`", name)
	}
	if !index.isRegistered(name) {
		return Discarded{}, unknown("the store has no table", name, slices.Sorted(maps.Keys(index.states)))
	}
	t := describe(&action.Table{Name: name}, time.UTC)
	t.store, t.storageName, t.retention = s, storageName, retention
	count, err := t.Delete(ctx, Query{})
	return Discarded{Count: count}, err
}
