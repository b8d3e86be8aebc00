package job

import (
	"cmp"

	"github.com/tadka/tadka/shared/store"
)

// RegistryKey is the row that lists the recipes that the store has seen.
var RegistryKey = store.Key{Partition: "control", Sort: "recipes"}

// BuildTriggerPartition returns the partition of a recipe's cursors.
func BuildTriggerPartition(recipe string) string { return "t/" + recipe }

// Rename records what became of a recipe's former name.
type Rename struct {
	// NewName is the recipe's current name, also after further renames.
	NewName string  `cbor:"1,keyasint"`
	At      Instant `cbor:"2,keyasint"`
	// MayHaveJobs is set while jobs may remain under the former name.
	MayHaveJobs bool `cbor:"3,keyasint,omitempty"`
	// IsNameReused is set once another recipe has the former name.
	IsNameReused bool `cbor:"4,keyasint,omitempty"`
}

// IsFormerName reports whether a rename has taken, or is taking, the cursors of recipe.
// Its function may outlive the rename, and must not start new ones.
func (c *Control) IsFormerName(recipe string) bool {
	return c.RetiringName == recipe || c.GetSuccessor(recipe) != ""
}

// GetSuccessor returns the current name of the recipe that was called formerName, or "".
func (c *Control) GetSuccessor(formerName string) string {
	if rename := c.Renames[formerName]; !rename.IsNameReused {
		return rename.NewName
	}
	return ""
}

// GetIDName returns the name that the ids of recipe's keyed jobs derive from. It survives a rename.
func (c *Control) GetIDName(recipe string) string { return cmp.Or(c.IDNames[recipe], recipe) }

// HasOwnFlags reports whether recipe itself is stopped or paused.
func (c *Control) HasOwnFlags(recipe string) bool {
	return c.IsStopped(recipe) || c.Recipes[recipe].isPaused()
}

// SuspectRename pauses recipe, which may be removed under a new name.
func (c *Control) SuspectRename(recipe, removed string, now Instant) {
	c.Pause(recipe, now)
	setEntry(&c.SuspectedRenames, recipe, removed)
}

// Rename moves the flags and the job ids of oldName to newName.
func (c *Control) Rename(oldName, newName string, now Instant) {
	if c.SuspectedRenames[newName] != "" {
		c.Resume(newName, now)
	}
	if flags, hasFlags := c.Recipes[oldName]; hasFlags && !c.HasOwnFlags(newName) {
		c.Recipes[newName] = flags
	}
	c.RetiringName = ""
	delete(c.Recipes, oldName)
	setEntry(&c.IDNames, newName, c.GetIDName(oldName))
	delete(c.IDNames, oldName)
	for formerName, earlier := range c.Renames {
		if earlier.NewName == oldName {
			earlier.NewName = newName
			c.Renames[formerName] = earlier
		}
	}
	setEntry(&c.Renames, oldName, Rename{NewName: newName, At: now, MayHaveJobs: true})
	delete(c.Renames, newName)
	for suspect, removed := range c.SuspectedRenames { // it was not their predecessor
		if removed == oldName {
			c.Resume(suspect, now)
		}
	}
}

// ReuseName gives a former name to a new recipe, whose job ids must differ from those of the renamed one.
func (c *Control) ReuseName(recipe string, now Instant) {
	rename := c.Renames[recipe]
	rename.IsNameReused, rename.MayHaveJobs = true, false
	setEntry(&c.Renames, recipe, rename)
	setEntry(&c.IDNames, recipe, recipe+" "+now.FormatKey())
}

func setEntry[V any](entries *map[string]V, key string, content V) {
	if *entries == nil {
		*entries = map[string]V{}
	}
	(*entries)[key] = content
}
