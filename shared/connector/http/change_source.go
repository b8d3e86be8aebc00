package http

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// The values of Listing.SortFormat.
const (
	SortISO8601      = "iso8601"
	SortSeconds      = "seconds"
	SortMilliseconds = "milliseconds"
	SortNumber       = "number"
)

const (
	// maxListingCount bounds how often one read repeats a listing whose items keep changing.
	maxListingCount = 5
	// maxClockSkew is how far the service's clock may be behind ours when a poll starts from now.
	maxClockSkew = 5 * time.Minute
)

// Listing is an HTTP resource whose items each have a key and a sort value that rises when they change.
type Listing struct {
	// Order is the result of action.Ordered.
	Order string
	// SortFormat is empty if text is SortISO8601 and a number is SortNumber.
	SortFormat string
	// Zone is that of a time with no offset.
	Zone *time.Location
	// ListItems returns a list, in any order, with at least the items whose sort value
	// exceeds since. since is a value.Time in whole seconds, a value.Int, or nil for all.
	// The list, but none of its items, may refer to pageBlobs.
	ListItems func(ctx context.Context, since value.Value, pageBlobs value.Blobs) (items value.Value, pageCount int, _ error)
	// DescribeItem returns an item with its Sort as the service wrote it.
	DescribeItem func(item value.Value) (action.Item, error)
}

// changeSource is an action.Source that sorts a Listing. It keeps only an index in memory.
type changeSource struct {
	listing Listing
	// entries, once isLoaded, has in order every item from minSort on. A nil minSort is the beginning.
	entries   []*indexEntry
	itemSpool *spool
	minSort   value.Value
	isLoaded  bool
}

// indexEntry locates the encoded data of an item in changeSource.itemSpool.
type indexEntry struct {
	action.Position
	data extent
	hash uint64
}

var hashSeed = maphash.MakeSeed()

// NewChangeSource returns the source for one poll of listing.
func NewChangeSource(listing Listing) action.Source {
	return &changeSource{listing: listing, itemSpool: &spool{}}
}

// Order implements action.Ordered.
func (s *changeSource) Order() string { return s.listing.Order }

// Earliest implements action.Stamped. It compares with no number, and so does not affect SortNumber.
func (s *changeSource) Earliest(context.Context) (value.Value, error) {
	return value.Time{Time: time.Now().UTC()}, nil
}

// Start implements action.Source.
func (s *changeSource) Start(ctx context.Context, since time.Time, isNow bool) (*action.Position, error) {
	isNumber := s.listing.SortFormat == SortNumber
	switch {
	case isNow && isNumber:
		if err := s.loadItems(ctx, nil); err != nil || len(s.entries) == 0 {
			return nil, err
		}
		return &action.Position{Sort: s.entries[len(s.entries)-1].Sort}, nil
	case isNow:
		since = time.Now().Add(-maxClockSkew)
	case since.IsZero():
		return nil, nil
	case isNumber:
		return nil, action.Errorf(action.TypeInput, "since must be beginning or now, because sort is a sequence number")
	}
	return &action.Position{Sort: value.Time{Time: since.UTC()}}, nil
}

// Read implements action.Source.
func (s *changeSource) Read(ctx context.Context, after *action.Position, limit int) ([]action.Item, error) {
	after = cmp.Or(after, &action.Position{})
	if !s.isLoaded || compareValues(after.Sort, s.minSort) < 0 {
		if err := s.loadItems(ctx, after.Sort); err != nil {
			return nil, err
		}
	}
	start := sort.Search(len(s.entries), func(index int) bool { return comparePositions(s.entries[index].Position, *after) > 0 })
	entries := s.entries[start:min(start+limit, len(s.entries))]
	items := make([]action.Item, len(entries))
	for index, entry := range entries {
		data, err := s.itemSpool.readValue(entry.data)
		if err == nil {
			items[index], err = s.listing.DescribeItem(data)
		}
		if err != nil {
			return nil, err
		}
		items[index].Position = entry.Position
	}
	return items, nil
}

// loadItems reads the items from minSort on. An item that changes or is deleted
// during paging can shift another onto a page that was already read, so a listing
// of several pages is repeated until it has nothing that the earlier ones lacked.
func (s *changeSource) loadItems(ctx context.Context, minSort value.Value) error {
	s.entries, s.isLoaded = nil, false
	s.itemSpool.clear()
	entriesByKey, pageSpool := map[string]*indexEntry{}, &spool{}
	defer pageSpool.clear()
	for listingCount := 1; listingCount <= maxListingCount; listingCount++ {
		pageSpool.clear()
		listed, pageCount, err := s.listing.ListItems(ctx, computeExclusiveBound(minSort), pageSpool)
		if err != nil {
			return err
		}
		hasChanged, err := s.mergeItems(entriesByKey, listed, minSort)
		if err != nil {
			return err
		}
		if pageCount <= 1 || !hasChanged {
			break
		}
	}
	s.entries = slices.SortedFunc(maps.Values(entriesByKey), func(a, b *indexEntry) int { return comparePositions(a.Position, b.Position) })
	s.minSort, s.isLoaded = minSort, true
	return nil
}

// mergeItems keeps the latest version of each key, and reports whether any position is new.
func (s *changeSource) mergeItems(entriesByKey map[string]*indexEntry, listed, minSort value.Value) (hasChanged bool, _ error) {
	sequence, isList := listed.(value.Sequence)
	if !isList {
		return false, fmt.Errorf("the items are %s; expected a list", value.Describe(listed))
	}
	index := 0
	for data, err := range sequence.All() {
		var item action.Item
		if err == nil {
			item, err = s.parseItem(data)
		}
		if _, isComparable := value.Compare(item.Sort, minSort); err == nil && minSort != nil && !isComparable {
			err = fmt.Errorf("its sort is %s, but the cursor is at %s; set sort_format and reset the cursor", value.Describe(item.Sort), value.Describe(minSort))
		}
		isNewPosition := false
		if err == nil {
			isNewPosition, err = s.storeItem(entriesByKey, item)
		}
		if err != nil {
			return false, fmt.Errorf("item %d of the listing: %w", index, err)
		}
		index++
		hasChanged = hasChanged || isNewPosition
	}
	return hasChanged, nil
}

// storeItem makes item the entry of its key, unless that entry has a later sort value or the same content.
func (s *changeSource) storeItem(entriesByKey map[string]*indexEntry, item action.Item) (isNewPosition bool, _ error) {
	encoded, blobNames, err := value.Encode(item.Data)
	if err != nil {
		return false, err
	}
	if len(blobNames) > 0 {
		return false, errors.New("it contains a whole listing; make that listing the poll's items")
	}
	keyText, _ := value.Text(item.Key) // it is a scalar
	previous, hash := cmp.Or(entriesByKey[keyText], &indexEntry{}), maphash.Bytes(hashSeed, encoded)
	order := compareValues(item.Sort, previous.Sort)
	if order < 0 || order == 0 && hash == previous.hash {
		return false, nil
	}
	keyText = strings.Clone(keyText) // a substring would keep its whole page in memory
	if value.KindOf(item.Key) == value.KindString {
		item.Key = value.String(keyText)
	}
	stored, err := s.itemSpool.appendBytes(encoded)
	entriesByKey[keyText] = &indexEntry{item.Position, stored, hash}
	return order > 0, err
}

func (s *changeSource) parseItem(data value.Value) (action.Item, error) {
	item, err := s.listing.DescribeItem(data)
	if err != nil {
		return item, err
	}
	if kind := value.KindOf(item.Key); kind != value.KindString && !kind.IsNumber() {
		return item, fmt.Errorf("its key is %s; expected text or a number", value.Describe(item.Key))
	}
	parsed, isValid := s.parseSort(item.Sort)
	if !isValid {
		return item, fmt.Errorf("its sort is %s, which does not match the sort_format %s", value.Describe(item.Sort), cmp.Or(s.listing.SortFormat, SortISO8601))
	}
	item.Sort = parsed
	return item, nil
}

// parseSort returns a number or a value.Time in UTC.
func (s *changeSource) parseSort(raw value.Value) (_ value.Value, isValid bool) {
	text, _ := value.Text(raw) // a value that has no text is not valid below
	format := s.listing.SortFormat
	if format == SortISO8601 || format == "" && !value.KindOf(raw).IsNumber() {
		instant, isValid := value.ParseISOTime(text, s.listing.Zone)
		return value.Time{Time: instant.UTC()}, isValid
	}
	number, err := value.ParseNumber(text)
	if format != SortSeconds && format != SortMilliseconds {
		return number, err == nil
	}
	sinceEpoch, err := time.ParseDuration(text + map[string]string{SortSeconds: "s", SortMilliseconds: "ms"}[format])
	return value.Time{Time: time.Unix(0, 0).Add(sinceEpoch).UTC()}, err == nil && number != nil
}

// computeExclusiveBound returns a whole value below minSort, since a service may compare with > and in whole seconds.
func computeExclusiveBound(minSort value.Value) value.Value {
	if instant, isTime := minSort.(value.Time); isTime {
		return value.Time{Time: instant.UTC().Truncate(time.Second).Add(-time.Second)}
	}
	switch number := minSort.(type) {
	case value.Int:
		return max(number-1, min(number, 0))
	case value.Decimal:
		approximation, _ := number.Dec.Float64() // an overflow gives infinity, which the caller's service rejects
		return value.Int(max(math.Floor(approximation)-1, 0))
	}
	return minSort
}

func comparePositions(a, b action.Position) int {
	return cmp.Or(compareValues(a.Sort, b.Sort), compareValues(a.Key, b.Key))
}

// compareValues orders nil first, and values of different kinds by kind.
func compareValues(a, b value.Value) int {
	order, isComparable := value.Compare(a, b)
	switch {
	case isComparable || a == nil && b == nil:
		return order
	case a == nil:
		return -1
	case b == nil:
		return 1
	}
	return cmp.Compare(a.Kind(), b.Kind())
}
