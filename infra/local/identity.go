package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/tadka/tadka/infra/sqlite"
	"github.com/tadka/tadka/shared/store"
)

var identityKey = store.Key{Partition: sqlite.ControlPartition, Sort: "identity"}

const markerPrefix = "marker-"

// storeIdentity records which files a store was written to, so that a copy is
// recognized. It holds no path and no device number, which a move or a remount changes.
type storeIdentity struct {
	Database fileIdentity `cbor:"1,keyasint"`
	// MarkerName is an empty file beside the database, which each process that
	// runs jobs replaces. It reveals an older store that was written over the
	// database in place, which keeps the database's own identity.
	MarkerName string       `cbor:"2,keyasint"`
	Marker     fileIdentity `cbor:"3,keyasint"`
	// MachineID reveals a cloned disk. It is empty where the machine has no permanent id.
	MachineID string `cbor:"4,keyasint,omitempty"`
	// RestoreReason is set in a restored database until its pause is stored.
	RestoreReason string `cbor:"5,keyasint,omitempty"`
}

// fileIdentity is what a rename keeps and a copy does not.
type fileIdentity struct {
	Inode uint64 `cbor:"1,keyasint"`
	// BirthTime is in nanoseconds since 1970, or zero where it is unknown or can be set.
	BirthTime int64 `cbor:"2,keyasint,omitempty"`
}

// identifies reports whether the file at path is the one that f was read from.
func (f fileIdentity) identifies(path string) (bool, error) {
	actual, err := readFileIdentity(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if f.BirthTime != 0 && actual.BirthTime != 0 { // inode numbers are reused, and some mounts renumber them
		return f.BirthTime == actual.BirthTime, err
	}
	return f.Inode == actual.Inode, err
}

// findPauseReason returns why the store in directory is not the one that recorded i, or "" if it is.
func (i *storeIdentity) findPauseReason(directory storeDirectory, machineID string) (string, error) {
	if i.RestoreReason != "" {
		return i.RestoreReason, nil
	}
	if i.MachineID != "" && machineID != "" && i.MachineID != machineID {
		return "the store was last used on another machine", nil
	}
	isSameDatabase, databaseErr := i.Database.identifies(directory.getDatabasePath())
	isSameMarker, markerErr := i.Marker.identifies(directory.join(i.MarkerName))
	if err := errors.Join(databaseErr, markerErr); err != nil || isSameDatabase && isSameMarker {
		return "", err
	}
	return "the store was copied, or restored from a copy", nil
}

// verifyIdentity pauses the project if its store is a copy, and logs why a
// project is paused. It must return before the process runs any job.
func (h *Host) verifyIdentity(ctx context.Context) error {
	if err := h.updateIdentity(ctx, h.lock != nil); err != nil {
		return fmt.Errorf("cannot verify the identity of the job store %s: %w", h.directory, err)
	}
	control, err := h.Engine.Client.GetControl(ctx)
	if err == nil && control.GetPauseReason() != "" {
		h.Engine.Config.Log.Warn("The project is paused, because " + control.GetPauseReason() +
			". Its unfinished jobs may have run elsewhere since. Check them with `tadka jobs list`, and then run `tadka resume --env " +
			filepath.Base(string(h.directory)) + "`.")
	}
	return err
}

// updateIdentity stores the identity of a store that has none, or that of a
// copy once it is paused. With replacesMarker it renews a valid identity too.
func (h *Host) updateIdentity(ctx context.Context, replacesMarker bool) error {
	lock := flock.New(h.directory.join("identity.lock"))
	defer lock.Close()
	if err := lock.Lock(); err != nil {
		return err
	}
	rows, err := h.store.Get(ctx, identityKey)
	if err != nil {
		return err
	}
	if rows[0] == nil {
		return h.recordIdentity(ctx)
	}
	var stored storeIdentity
	if err := store.Unmarshal(rows[0].Data, &stored); err != nil {
		return err
	}
	reason, err := stored.findPauseReason(h.directory, readMachineID())
	if err != nil {
		return err
	}
	if reason == "" {
		if replacesMarker { // the stored identity stays valid if this fails, as on a full disk
			h.logFailure(ctx, "renewing the store's identity", h.recordIdentity(ctx))
		}
		return nil
	}
	if err := errors.Join(h.Engine.Client.PauseRestoredStore(ctx, reason), h.blobs.retainCopiedBlobs()); err != nil {
		return err
	}
	return h.recordIdentity(ctx)
}

// recordIdentity creates a marker, stores the identity that names it, and then deletes the other markers.
func (h *Host) recordIdentity(ctx context.Context) error {
	identity := storeIdentity{MarkerName: markerPrefix + rand.Text(), MachineID: readMachineID()}
	marker, err := os.OpenFile(h.directory.join(identity.MarkerName), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(marker.Sync(), marker.Close(), syncDir(string(h.directory))); err != nil {
		return err
	}
	if identity.Marker, err = readFileIdentity(marker.Name()); err != nil {
		return err
	}
	if identity.Database, err = readFileIdentity(h.directory.getDatabasePath()); err != nil {
		return err
	}
	if err := writeIdentity(ctx, h.store, identity); err != nil {
		return err
	}
	entries, err := os.ReadDir(string(h.directory))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), markerPrefix) && entry.Name() != identity.MarkerName {
			_ = os.Remove(h.directory.join(entry.Name())) // a marker that no identity names has no effect
		}
	}
	return err
}

func writeIdentity(ctx context.Context, database *sqlite.Store, identity storeIdentity) error {
	_, err := database.Write(ctx, store.Independent, store.Write{Row: store.Row{Key: identityKey, Version: 1, Data: store.Marshal(identity)}})
	return err
}
