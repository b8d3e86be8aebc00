package trigger

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/value"
)

// maxExtraPages is how many pages an inventory may have beyond those that its identities fill.
const maxExtraPages = 50

// inventoryPoll is one poll of an action.Inventory. Its seen pages are an append-only
// log of identities, in which the last one for a position hash is current. Each entry
// has an identity for its version, and may have one for its fingerprint.
type inventoryPoll struct {
	*poller
	entries []action.Entry
	// current has the log's current identities, without tombstones.
	current map[positionHash]identity
	// logLength counts the log's identities, superseded ones included.
	logLength int
}

// The Sort values that distinguish an entry's two identities.
const (
	versionSort     = value.String("version")
	fingerprintSort = value.String("fingerprint")
)

func computeEntryIdentity(entry action.Entry, sort value.String, version string) (identity, error) {
	return identify(action.Item{Position: action.Position{Sort: sort, Key: entry.GetItem().Key}, Version: value.String(version)})
}

// buildTombstone returns the identity that removes hash from the log.
func buildTombstone(hash positionHash) (tombstone identity) {
	copy(tombstone[:], hash[:])
	return tombstone
}

// openInventory lists source and loads the log. If the scope is new to the cursor, it stores a baseline.
func (p *poller) openInventory(source action.Inventory) (*inventoryPoll, error) {
	ctx, cancel := p.newReadContext()
	defer cancel()
	entries, err := source.ListEntries(ctx)
	if err != nil {
		return nil, err
	}
	poll := &inventoryPoll{poller: p, entries: entries, current: map[positionHash]identity{}}
	if err := p.loadSeen(); err != nil {
		return nil, err
	}
	for _, page := range p.seen {
		identities, err := p.identitiesOf(page)
		if err != nil {
			return nil, err
		}
		for data := range slices.Chunk(identities, len(identity{})) {
			poll.applyIdentity(identity(data))
		}
	}
	scope := p.plan.Trigger.Poll.Connection + "/" + source.GetScope()
	if p.cursor.Scope != scope {
		err = poll.storeBaseline(scope)
	}
	return poll, err
}

func (p *inventoryPoll) applyIdentity(id identity) {
	p.logLength++
	if id == buildTombstone(id.position()) {
		delete(p.current, id.position())
	} else {
		p.current[id.position()] = id
	}
}

func (p *inventoryPoll) isCurrent(id identity) bool { return p.current[id.position()] == id }

// appendIdentities commits each page with the cursor, so a concurrent poll cannot overwrite it.
func (p *inventoryPoll) appendIdentities(identities []identity) error {
	for chunk := range slices.Chunk(identities, identitiesInPage) {
		items := make([]fresh, len(chunk))
		for index, id := range chunk {
			items[index].id = id
			p.applyIdentity(id)
		}
		pages, err := p.remember(items)
		if err == nil {
			err = p.commit(nil, pages...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readVersionIdentity returns false if entry has changed since it was listed.
func (p *inventoryPoll) readVersionIdentity(entry action.Entry) (identity, bool, error) {
	ctx, cancel := p.newReadContext()
	defer cancel()
	version, err := entry.ReadVersion(ctx)
	if err != nil || version == "" {
		return identity{}, false, err
	}
	id, err := computeEntryIdentity(entry, versionSort, version)
	return id, err == nil, err
}

// storeBaseline records, without delivering them, the entries that are absent from
// the log and that either precede Floor or were marked as seen by their position.
// That covers `since`, and a cursor that was stored when its source was not an Inventory.
func (p *inventoryPoll) storeBaseline(scope string) error {
	floor, err := p.cursor.Floor.position()
	if err != nil {
		return err
	}
	var baseline []identity
	for _, entry := range p.entries {
		item := entry.GetItem()
		positionID, positionErr := identify(item)
		keyID, keyErr := computeEntryIdentity(entry, versionSort, "")
		if err := errors.Join(positionErr, keyErr); err != nil {
			return err
		}
		_, isLogged := p.current[keyID.position()]
		if isLogged || isAfter(item.Position, floor) && !p.isCurrent(positionID) {
			continue
		}
		versionID, isUnchanged, err := p.readVersionIdentity(entry)
		if err != nil {
			return err
		}
		fingerprintID, err := computeEntryIdentity(entry, fingerprintSort, entry.GetFingerprint())
		if err != nil {
			return err
		}
		if isUnchanged {
			baseline = append(baseline, versionID)
		}
		if isUnchanged && entry.GetFingerprint() != "" {
			baseline = append(baseline, fingerprintID)
		}
	}
	if err := p.appendIdentities(baseline); err != nil {
		return err
	}
	if floor != nil && compareValues(floor.Sort, value.Time{Time: time.Now()}) > 0 {
		return nil // `since` is in the future, so later entries can precede it too
	}
	p.cursor.Scope, p.cursor.Marks, p.cursor.Recheck = scope, nil, nil
	return p.commit(nil)
}

// isAfter reports whether Source.Read would return position, given floor as its `after`.
func isAfter(position action.Position, floor *action.Position) bool {
	if floor != nil && floor.Key == nil {
		return compareValues(position.Sort, floor.Sort) >= 0
	}
	return floor == nil || comparePositions(&position, floor) > 0
}

// pollInventory delivers the complete entries whose version is not in the log.
func (p *poller) pollInventory(source action.Inventory, began job.Instant) error {
	poll, err := p.openInventory(source)
	if err != nil {
		return err
	}
	var changed []fresh
	var updates []identity
	absent := maps.Clone(poll.current)
	for _, entry := range poll.entries {
		keyID, keyErr := computeEntryIdentity(entry, versionSort, "")
		fingerprintID, fingerprintErr := computeEntryIdentity(entry, fingerprintSort, entry.GetFingerprint())
		if err := errors.Join(keyErr, fingerprintErr); err != nil {
			return err
		}
		delete(absent, keyID.position())
		delete(absent, fingerprintID.position())
		if poll.isCurrent(fingerprintID) {
			continue
		}
		isComplete, err := entry.IsComplete()
		var versionID identity
		if isComplete && err == nil {
			versionID, isComplete, err = poll.readVersionIdentity(entry)
		}
		if err != nil {
			return err
		}
		if isComplete && !poll.isCurrent(versionID) {
			changed = append(changed, fresh{Item: entry.GetItem(), id: versionID})
		}
		if isComplete && entry.GetFingerprint() != "" {
			updates = append(updates, fingerprintID)
		}
	}
	// Fingerprints are stored after the deliveries, since each one suppresses its entry.
	if err := poll.deliverEntries(changed); err != nil {
		return err
	}
	for hash := range absent {
		updates = append(updates, buildTombstone(hash))
	}
	if err := poll.appendIdentities(updates); err != nil {
		return err
	}
	p.cursor.Polled = began
	p.cursor.resetBackoff()
	if err := p.commit(nil); err != nil {
		return err
	}
	return poll.compactLog()
}

func (p *inventoryPoll) deliverEntries(changed []fresh) error {
	for batch := range slices.Chunk(changed, p.commitSize()) {
		head, err := placeOf(&batch[len(batch)-1].Position)
		if err != nil {
			return err
		}
		p.cursor.Head = head
		p.cursor.resetBackoff() // an interrupted poll continues at once
		if err := p.deliver(batch); err != nil {
			return err
		}
		for _, item := range batch {
			p.applyIdentity(item.id)
		}
		isSuspended, err := idle(p.ctx, p.e, p.plan)
		if isSuspended || p.replaced() || p.late() {
			return errors.Join(err, errInterrupted)
		}
	}
	return nil
}

// compactLog appends the current identities again and deletes the earlier pages,
// once the log has too many pages or superseded identities.
func (p *inventoryPoll) compactLog() error {
	if len(p.seen) <= len(p.current)/identitiesInPage+maxExtraPages && p.logLength <= 2*len(p.current)+identitiesInPage {
		return nil
	}
	if err := p.loadSeen(); err != nil {
		return err
	}
	if err := p.appendIdentities(slices.Collect(maps.Values(p.current))); err != nil {
		return err
	}
	// Deleting the oldest page first keeps each tombstone for as long as the identity that it removes.
	for _, page := range p.seen {
		deletion := store.Write{Verb: store.Delete, Row: store.Row{Key: p.cursor.buildPageKey(page.Number)}}
		if err := p.commit(nil, deletion); err != nil {
			return err
		}
	}
	return nil
}
