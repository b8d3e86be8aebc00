package trigger

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/value"
)

// identity is a hash of an item's position, and then one of its version.
type identity [16]byte

type positionHash [10]byte

func (id identity) position() positionHash { return positionHash(id[:]) }

func identify(item action.Item) (id identity, err error) {
	position, err := value.AppendJSON(nil, value.List{item.Sort, item.Key})
	if err != nil {
		return id, err
	}
	version, err := value.AppendJSON(nil, item.Version)
	p, v := sha256.Sum256(position), sha256.Sum256(version)
	copy(id[copy(id[:], p[:len(positionHash{})]):], v[:])
	return id, err
}

const (
	identitiesInPage = 20_000
	// heldIdentityBytes is how much of the seen pages stays in memory. The rest is fetched as it is needed.
	heldIdentityBytes = 8 << 20
)

// seenPage is the identities of items that were delivered together. It is written once.
type seenPage struct {
	Number uint64 `cbor:"1,keyasint"`
	// Low and High bound the items' positions, in the order of comparePositions.
	Low        place  `cbor:"2,keyasint"`
	High       place  `cbor:"3,keyasint"`
	Identities []byte `cbor:"4,keyasint"`

	low, high *action.Position
	// matched says that this poll has met one of the items as it was.
	matched bool
}

func (c *pollCursor) buildPageKey(number uint64) store.Key {
	return store.Key{Partition: job.BuildTriggerPartition(c.PagesName) + "/" + c.Epoch + "#seen", Sort: fmt.Sprintf("%016x", number)}
}

func newSeenPage(number uint64, items []fresh) (page *seenPage, err error) {
	page = &seenPage{Number: number}
	page.low, page.high = bounds(items)
	for _, item := range items {
		page.Identities = append(page.Identities, item.id[:]...)
	}
	if page.Low, err = placeOf(page.low); err == nil {
		page.High, err = placeOf(page.high)
	}
	return page, err
}

// fresh is an item with its identity.
type fresh struct {
	action.Item
	id identity
}

func bounds(items []fresh) (low, high *action.Position) {
	order := func(a, b fresh) int { return comparePositions(&a.Position, &b.Position) }
	least, most := slices.MinFunc(items, order).Position, slices.MaxFunc(items, order).Position
	return &least, &most
}

// comparePositions is a total order that is usually the source's too. Only speed depends on that.
func comparePositions(a, b *action.Position) int {
	if order := compareValues(a.Sort, b.Sort); order != 0 {
		return order
	}
	return compareValues(a.Key, b.Key)
}

func compareValues(a, b value.Value) int {
	if order, ok := value.Compare(a, b); ok {
		return order
	}
	family := func(v value.Value) value.Kind {
		if kind := value.KindOf(v); kind != value.KindDecimal {
			return kind
		}
		return value.KindInteger
	}
	if order := cmp.Compare(family(a), family(b)); order != 0 {
		return order
	}
	switch a := a.(type) {
	case value.Bytes:
		return bytes.Compare(a, b.(value.Bytes))
	case value.List:
		other, _ := b.(value.List)
		return slices.CompareFunc(a, other, compareValues)
	}
	return 0
}

// loadSeen brings the list of seen pages up to date.
func (p *poller) loadSeen() error {
	if p.loaded == p.cursor.Pages {
		return nil
	}
	from, to := p.cursor.buildPageKey(p.loaded), p.cursor.buildPageKey(p.cursor.Pages-1)
	for rows, err := range store.Pages(p.ctx, p.e.Store, store.Query{Partition: from.Partition, From: from.Sort, To: to.Sort, Limit: 100}) {
		if err != nil {
			return err
		}
		for _, row := range rows {
			page := new(seenPage)
			if err = store.Unmarshal(row.Data, page); err == nil {
				page.low, err = page.Low.position()
			}
			if err == nil {
				page.high, err = page.High.position()
			}
			if err != nil {
				return err
			}
			if p.heldBytes += len(page.Identities); p.heldBytes > heldIdentityBytes {
				page.Identities = nil
			}
			p.seen = append(p.seen, page)
		}
	}
	p.loaded = p.cursor.Pages
	return nil
}

// unseen returns the items that were never delivered, or were last delivered in another version.
func (p *poller) unseen(items []action.Item) ([]fresh, error) {
	found := make([]fresh, len(items))
	at := make(map[positionHash]int, len(items))
	for i, item := range items {
		id, err := identify(item)
		if err != nil {
			return nil, err
		}
		found[i], at[id.position()] = fresh{item, id}, i
	}
	low, high := bounds(found)
	seenIn := make([]*seenPage, len(items))
	for _, page := range p.seen {
		if comparePositions(page.high, low) < 0 || comparePositions(page.low, high) > 0 {
			continue
		}
		identities, err := p.identitiesOf(page)
		if err != nil {
			return nil, err
		}
		bound, hasBound, err := p.cursor.findValidityBound(page.Number)
		if err != nil {
			return nil, err
		}
		for data := range slices.Chunk(identities, len(identity{})) {
			i, isRead := at[identity(data).position()]
			if isRead && (!hasBound || !isAfter(found[i].Position, bound)) {
				if seenIn[i] = nil; identity(data) == found[i].id {
					seenIn[i] = page
				}
			}
		}
	}
	unseen := found[:0]
	for i, page := range seenIn {
		if page == nil {
			unseen = append(unseen, found[i])
		} else {
			page.matched = true
		}
	}
	return unseen, nil
}

func (p *poller) identitiesOf(page *seenPage) ([]byte, error) {
	if page.Identities != nil {
		return page.Identities, nil
	}
	rows, err := p.e.Store.Get(p.ctx, p.cursor.buildPageKey(page.Number))
	if err != nil {
		return nil, err
	}
	if rows[0] == nil {
		return nil, errOvertaken
	}
	var stored seenPage
	err = store.Unmarshal(rows[0].Data, &stored)
	return stored.Identities, err
}

// drop deletes seen pages that the stored cursor no longer needs.
func (p *poller) drop(spent func(*seenPage) bool) error {
	var writes []store.Write
	for _, page := range p.seen {
		if spent(page) {
			writes = append(writes, store.Write{Verb: store.Delete, Row: store.Row{Key: p.cursor.buildPageKey(page.Number)}})
		}
	}
	if writes == nil {
		return nil
	}
	_, err := p.e.Store.Write(p.ctx, store.Independent, writes...)
	return err
}

// forget deletes all the seen pages of an epoch that is over.
func forget(ctx context.Context, e *Host, cursor *pollCursor) error {
	for rows, err := range store.Pages(ctx, e.Store, store.Query{Partition: cursor.buildPageKey(0).Partition, Limit: 100}) {
		writes := make([]store.Write, len(rows))
		for i, row := range rows {
			writes[i] = store.Write{Verb: store.Delete, Row: store.Row{Key: row.Key}}
		}
		if err == nil {
			_, err = e.Store.Write(ctx, store.Independent, writes...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
