package local

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tadka/tadka/infra/sqlite"
	"github.com/tadka/tadka/shared/store"
)

const maxManifestBytes = 64 << 10

var errNotBackup = errors.New("the file is not a backup from `tadka store backup`")

// RestoreBackup makes the backup at backupPath the store of an environment, which
// must be empty. The next Open pauses the project. After an error, the store is still empty.
func RestoreBackup(ctx context.Context, projectDirectory, environment, backupPath string) (BackupSummary, error) {
	backup, err := os.Open(backupPath)
	if err != nil {
		return BackupSummary{}, err
	}
	defer backup.Close()
	directory := getStoreDirectory(projectDirectory, environment)
	if err := os.MkdirAll(string(directory), 0o700); err != nil {
		return BackupSummary{}, err
	}
	unlock, err := directory.getBlobs().deferDeletions(ctx) // this excludes backups and other restores
	if err != nil {
		return BackupSummary{}, err
	}
	defer unlock()
	if err := checkRestoreTarget(ctx, directory); err != nil {
		return BackupSummary{}, err
	}

	// The staging directory is inside the store's, which may be a mount point.
	staging := storeDirectory(directory.join("restoring"))
	defer os.RemoveAll(string(staging))
	if err := errors.Join(os.RemoveAll(string(staging)), os.MkdirAll(staging.getBlobs().Dir, 0o700), os.MkdirAll(staging.getStoragePath(), 0o700)); err != nil {
		return BackupSummary{}, err
	}
	summary, err := extractArchive(ctx, cancelableReader{ctx, backup}, staging)
	if err != nil {
		return BackupSummary{}, err
	}
	if err := markAsRestored(ctx, staging.getDatabasePath(), summary); err != nil {
		return BackupSummary{}, err
	}
	err = sqlite.ReplaceDatabase(directory.getDatabasePath(), staging.getDatabasePath(), func() error {
		if err := checkRestoreTarget(ctx, directory); err != nil {
			return err
		}
		blobDirectory := directory.getBlobs().Dir
		return errors.Join(os.RemoveAll(blobDirectory), os.Rename(staging.getBlobs().Dir, blobDirectory),
			os.RemoveAll(directory.getStoragePath()), os.Rename(staging.getStoragePath(), directory.getStoragePath()), syncDir(string(directory)))
	})
	if err != nil {
		return BackupSummary{}, err
	}
	summary.File = backupPath
	return summary, syncDir(string(directory))
}

func checkRestoreTarget(ctx context.Context, directory storeDirectory) error {
	if registry := directory.getProcesses(); slices.ContainsFunc(registry.names(), registry.alive) {
		return fmt.Errorf("a running Tadka process uses the store %s; stop it first", directory)
	}
	isEmpty, err := sqlite.IsEmpty(ctx, directory.getDatabasePath())
	if err != nil {
		return fmt.Errorf("the store %s cannot be read (%w); move that directory away first", directory, err)
	}
	hasStorageFiles := visitStorageFiles(directory.getStoragePath(), func(string, string) error { return fs.ErrExist }) != nil
	if !isEmpty || hasStorageFiles {
		return fmt.Errorf("the store %s is not empty; move that directory away first", directory)
	}
	return nil
}

// markAsRestored checks the extracted database, and stores why its project must be paused.
func markAsRestored(ctx context.Context, databasePath string, summary BackupSummary) error {
	if err := sqlite.CheckIntegrity(ctx, databasePath); err != nil {
		return fmt.Errorf("the backup's database is invalid: %w", err)
	}
	database, err := sqlite.OpenStore(databasePath)
	if err != nil {
		return err
	}
	reason := fmt.Sprintf("the store was restored from a backup of %s taken at %s", summary.Environment, summary.CreatedAt.Format(time.RFC3339))
	return errors.Join(writeIdentity(ctx, database, storeIdentity{RestoreReason: reason}), database.Close())
}

func extractArchive(ctx context.Context, input io.Reader, staging storeDirectory) (BackupSummary, error) {
	decompressor, err := gzip.NewReader(input)
	if errors.Is(err, gzip.ErrHeader) || errors.Is(err, io.EOF) {
		return BackupSummary{}, errNotBackup
	}
	if err != nil {
		return BackupSummary{}, describeArchiveError(err)
	}
	entries := tar.NewReader(decompressor)
	manifest, err := readManifest(entries)
	if err != nil {
		return BackupSummary{}, err
	}
	blobCount, err := extractEntries(ctx, entries, staging)
	if err == nil {
		_, err = io.Copy(io.Discard, decompressor) // gzip verifies its checksum at the end
	}
	return BackupSummary{Environment: manifest.Environment, CreatedAt: manifest.CreatedAt, BlobCount: blobCount}, describeArchiveError(err)
}

// describeArchiveError names the backup as the cause of err, unless the cause is a file system or an interrupt.
func describeArchiveError(err error) error {
	_, isFileError := errors.AsType[*fs.PathError](err)
	if err == nil || isFileError || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("the backup is corrupt or truncated: %w", err)
}

func readManifest(entries *tar.Reader) (manifest backupManifest, err error) {
	header, err := entries.Next()
	if errors.Is(err, io.EOF) || errors.Is(err, tar.ErrHeader) || err == nil && header.Name != manifestName {
		return manifest, errNotBackup
	}
	if err == nil {
		err = json.NewDecoder(io.LimitReader(entries, maxManifestBytes)).Decode(&manifest)
	}
	if err == nil && manifest.Format > backupFormat {
		return manifest, fmt.Errorf("the backup was written by a newer Tadka (format %d; this one reads %d): upgrade", manifest.Format, backupFormat)
	}
	return manifest, describeArchiveError(err)
}

func extractEntries(ctx context.Context, entries *tar.Reader, staging storeDirectory) (blobCount int, err error) {
	header, err := entries.Next()
	if err != nil {
		return 0, err
	}
	if header.Name != databaseName || header.Typeflag != tar.TypeReg {
		return 0, fmt.Errorf("expected the entry %s, found %q", databaseName, header.Name)
	}
	err = createSyncedFile(staging.getDatabasePath(), func(output io.Writer) error {
		_, err := io.Copy(output, entries)
		return err
	})
	for err == nil {
		header, err = entries.Next()
		switch {
		case errors.Is(err, io.EOF):
			return blobCount, nil
		case err != nil:
		case strings.HasPrefix(header.Name, storageEntryPrefix):
			err = extractStorageFile(header, entries, staging.getStoragePath())
		default:
			err = extractBlob(ctx, header, entries, staging.getBlobs())
			blobCount++
		}
	}
	return 0, err
}

func extractBlob(ctx context.Context, header *tar.Header, content io.Reader, blobs Blobs) error {
	key, err := parseBlobEntryName(header.Name)
	if err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeReg:
		return blobs.Put(ctx, key, content, header.ModTime)
	case tar.TypeLink:
		target, err := parseBlobEntryName(header.Linkname)
		if err != nil {
			return err
		}
		return blobs.Copy(ctx, target, key, header.ModTime)
	}
	return fmt.Errorf("the entry %q is neither a file nor a hard link", header.Name)
}

// blobEntryPattern admits no separator and no "..", so that an entry stays inside the blob directory.
var blobEntryPattern = regexp.MustCompile(`^` + blobDirectoryName + `/([\w-][\w.-]*)/([\w-][\w.-]*)$`)

func parseBlobEntryName(entryName string) (store.BlobKey, error) {
	match := blobEntryPattern.FindStringSubmatch(entryName)
	if match == nil {
		return store.BlobKey{}, fmt.Errorf("the entry name %q is not of the form blobs/OWNER/NAME", entryName)
	}
	return store.BlobKey{Owner: match[1], Name: match[2]}, nil
}
