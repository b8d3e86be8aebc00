package action

import "context"

// Inventory is a Source whose items are identified by Key alone. Each poll lists
// all of them and delivers those whose version has changed, whatever their Sort.
// Sort only orders the deliveries and decides which items precede `since`.
type Inventory interface {
	// GetScope identifies the set of items that the trigger's inputs select.
	GetScope() string
	// ListEntries returns every item, in the order of Read.
	ListEntries(ctx context.Context) ([]Entry, error)
}

// Entry is an item of an Inventory.
type Entry interface {
	GetItem() Item
	// GetFingerprint returns metadata that differs whenever the version may differ,
	// so that ReadVersion can be skipped. It is empty if ReadVersion does no I/O.
	GetFingerprint() string
	// IsComplete returns false while the item may still be being written.
	IsComplete() (bool, error)
	// ReadVersion returns "" if the item has changed since it was listed.
	ReadVersion(ctx context.Context) (string, error)
}
