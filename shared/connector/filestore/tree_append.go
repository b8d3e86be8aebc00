package filestore

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"
)

// An append needs only an atomic rename, so it works between hosts that share a server.
//
// Each file has a lock directory. An append creates its staging file there, and holds the
// lock if it then lists no other entry. It writes the merged content to the staging file,
// creates its receipt, and renames the staging file to the key. That one rename commits the
// append and releases the lock. A waiter revokes a stalled holder by renaming the holder's
// staging file, after which the holder's own rename fails.
//
// So an append has been applied exactly if its receipt exists and its staging file, revoked or not, does not.

// stallTimeout is how long a staging file must be unchanged before a waiter revokes it.
var stallTimeout = 10 * time.Second

// maxLockFailures bounds the retries of a lock directory that other processes also create and remove.
const maxLockFailures = 20

var (
	errAppendConflict = errors.New("another process wrote the file")
	errLockRemoved    = errors.New("the lock directory is missing")
)

func buildLockKey(key string) string {
	// The file system may ignore letter case.
	digest := sha256.Sum256([]byte(strings.ToLower(path.Base(key))))
	return buildSiblingKey(key, fmt.Sprintf("lock-%x", digest[:8]))
}

// BuildReceiptKey returns the key of the receipt of an append to key.
func BuildReceiptKey(key, token string) string {
	directory, _ := path.Split(key)
	return directory + TemporaryPrefix + "receipt-" + token
}

func buildRevokedKey(key, token string) string { return buildSiblingKey(key, "revoked-"+token) }

type treeAppend struct {
	*operation
	key, receiptKey, stagingKey, revokedKey string
	merge                                   MergeFunc
}

// Append implements Store.
func (t Tree) Append(ctx context.Context, key string, merge MergeFunc, write Write) error {
	write.IsIdempotent = true // the receipt makes a repeat safe
	return t.runOperation(ctx, write, []string{key}, func(o *operation) error {
		a := treeAppend{
			operation: o, key: key, merge: merge, receiptKey: BuildReceiptKey(key, write.Token),
			stagingKey: path.Join(buildLockKey(key), write.Token), revokedKey: buildRevokedKey(key, write.Token),
		}
		isApplied, err := a.isApplied()
		if isApplied || err != nil {
			return err
		}
		if err := o.createParent(key); err != nil {
			return err
		}
		defer o.Remove(buildLockKey(key)) //nolint:errcheck // it fails while another append has an entry there
		return a.retryAppend()
	})
}

// RevokeAppend implements Store.
func (t Tree) RevokeAppend(ctx context.Context, key string, write Write) error {
	return t.runOperation(ctx, write, []string{key}, func(o *operation) error { return IgnoreNotExist(o.revokeStagingFile(key, write.Token)) })
}

func (o *operation) revokeStagingFile(key, token string) error {
	return o.Rename(path.Join(buildLockKey(key), token), buildRevokedKey(key, token), RenameReplace)
}

// DeleteReceipt implements Store.
func (t Tree) DeleteReceipt(ctx context.Context, key string, write Write) error {
	return t.runOperation(ctx, write, nil, func(o *operation) error { return IgnoreNotExist(o.Remove(BuildReceiptKey(key, write.Token))) })
}

// isApplied also revokes the staging file, so that a rename that is still in flight cannot change the result.
func (a treeAppend) isApplied() (bool, error) {
	if _, err := a.Lstat(a.receiptKey); err != nil {
		return false, IgnoreNotExist(err)
	}
	if err := a.revokeStagingFile(a.key, a.write.Token); !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	if _, err := a.Lstat(a.revokedKey); !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	return true, nil
}

// discardAttempt removes the files of an attempt that was not applied, the receipt first.
func (a treeAppend) discardAttempt() error {
	for _, key := range []string{a.receiptKey, a.stagingKey, a.revokedKey} {
		if err := IgnoreNotExist(a.Remove(key)); err != nil {
			return err
		}
	}
	return nil
}

func (a treeAppend) retryAppend() error {
	lockFailureCount := 0
	for conflictCount := 0; ; conflictCount++ {
		err := a.discardAttempt()
		if err == nil && conflictCount > 0 {
			err = cmp.Or(WaitAfterConflict(a.ctx, conflictCount), a.waitForAppends(a.key))
		}
		if err != nil {
			return err
		}
		err = a.attemptAppend()
		if errors.Is(err, errLockRemoved) && lockFailureCount < maxLockFailures {
			lockFailureCount++
			continue
		}
		if errors.Is(err, errAppendConflict) {
			continue
		}
		if err != nil {
			if isApplied, checkErr := a.isApplied(); checkErr == nil && !isApplied {
				_ = a.discardAttempt() // a waiter revokes a staging file that remains
			}
		}
		return err
	}
}

func (a treeAppend) attemptAppend() error {
	lockKey := path.Dir(a.stagingKey)
	mkdirErr := a.MkdirAll(lockKey)
	if errors.Is(mkdirErr, fs.ErrPermission) {
		return mkdirErr
	}
	staging, err := a.Create(a.stagingKey)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w: %s", a.key, errLockRemoved, cmp.Or(mkdirErr, err).Error())
	}
	if err != nil {
		return err
	}
	var baseETag string
	err = writeDurably(staging, func(output io.Writer) error {
		entries, err := a.ReadDir(lockKey)
		if IgnoreNotExist(err) == nil && (len(entries) != 1 || entries[0].Name() != a.write.Token) {
			err = errAppendConflict
		}
		if err == nil {
			baseETag, err = a.writeMerged(staging, output)
		}
		return err
	})
	if err != nil {
		return err
	}
	return a.commitAppend(baseETag)
}

// writeMerged returns the etag of the file that it read, or "" if there is none.
func (a treeAppend) writeMerged(staging WritableFile, output io.Writer) (baseETag string, _ error) {
	existing, err := a.openFile(a.key, Precondition{})
	if errors.Is(err, fs.ErrNotExist) {
		return "", a.merge(output, strings.NewReader(""))
	}
	if err != nil {
		return "", err
	}
	defer existing.Close()
	_ = staging.Chmod(existing.info.Mode().Perm()) // some servers have no permissions
	return FormatETag(existing.info), a.merge(output, existing)
}

func (a treeAppend) commitAppend(baseETag string) error {
	if err := a.beginEffect(); err != nil {
		return err
	}
	receipt, err := a.Create(a.receiptKey)
	if err == nil {
		err = receipt.Close()
	}
	if err != nil {
		return a.describeFailure(err, "the receipt for %s cannot be created", a.key)
	}
	// A writer that is not an append takes no lock.
	currentETag := ""
	info, err := a.Stat(a.key)
	if err == nil && info.Mode().IsRegular() {
		currentETag = FormatETag(info)
	}
	if IgnoreNotExist(err) != nil {
		return err
	}
	if currentETag != baseETag {
		return errAppendConflict
	}
	err = a.Rename(a.stagingKey, a.key, RenameAtomic)
	switch {
	case errors.Is(err, fs.ErrNotExist): // a waiter revoked the staging file
		return errAppendConflict
	case err != nil:
		return a.describeFailure(err, "%s cannot be replaced", a.key)
	}
	return nil
}

// waitForAppends returns once no append holds the lock of key. It revokes each
// staging file that is unchanged for stallTimeout, as measured by this process.
func (o *operation) waitForAppends(key string) error {
	lockKey := buildLockKey(key)
	firstSeenAt := map[string]time.Time{}
	for pollCount := 0; ; pollCount++ {
		entries, err := o.ReadDir(lockKey)
		// An account that may not list directories has not appended either.
		if len(entries) == 0 && !isUnavailable(o.ConvertError(err)) {
			return nil
		}
		for _, info := range entries {
			state := info.Name() + " " + FormatETag(info)
			if firstSeenAt[state].IsZero() {
				firstSeenAt[state] = time.Now()
			}
			if err == nil && time.Since(firstSeenAt[state]) > stallTimeout {
				err = IgnoreNotExist(o.revokeStagingFile(key, info.Name()))
			}
		}
		if err == nil {
			err = WaitAfterConflict(o.ctx, min(pollCount, 5))
		}
		if err != nil {
			return err
		}
	}
}
