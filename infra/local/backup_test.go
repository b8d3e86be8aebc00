//go:build unix

package local

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/store"
)

const testEnvironment = "sandbox"

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// useHost opens the store of projectDirectory for the duration of use.
func useHost(t *testing.T, projectDirectory string, role Role, use func(*Host)) {
	t.Helper()
	host, err := Open(Options{Dir: projectDirectory, Environment: testEnvironment, Role: role, Assemble: func(config engine.Config) *engine.Components {
		config.Log = slog.New(slog.DiscardHandler)
		return engine.New(config)
	}})
	requireNoError(t, err)
	defer func() { requireNoError(t, host.Close(context.Background())) }()
	use(host)
}

var blobExpiry = time.Now().Add(90 * 24 * time.Hour).Truncate(time.Second)

// createOwner stores a blob, and then a row that refers to it, in the order of a job.
func createOwner(ctx context.Context, host *Host, owner string) error {
	if err := host.blobs.Put(ctx, store.BlobKey{Owner: owner, Name: "input"}, strings.NewReader("content of "+owner), blobExpiry); err != nil {
		return err
	}
	_, err := host.store.Write(ctx, store.InOrder, store.Write{Row: store.Row{Key: store.Key{Partition: "owners", Sort: owner}, Version: 1}})
	return err
}

// purgeOwner deletes the row, and then the blob, in the order of a purge.
func purgeOwner(ctx context.Context, host *Host, owner string) error {
	_, err := host.store.Write(ctx, store.InOrder, store.Write{Verb: store.Delete, Row: store.Row{Key: store.Key{Partition: "owners", Sort: owner}}})
	return errors.Join(err, host.blobs.Delete(ctx, owner))
}

// verifyOwners checks the blob of each row, and returns the number of rows.
func verifyOwners(t *testing.T, host *Host) int {
	t.Helper()
	rows, err := host.store.Query(t.Context(), store.Query{Partition: "owners", Limit: 1000})
	requireNoError(t, err)
	for _, row := range rows {
		content, err := os.ReadFile(host.blobs.path(store.BlobKey{Owner: row.Sort, Name: "input"}))
		if err != nil || string(content) != "content of "+row.Sort {
			t.Fatalf("the blob of %s is %q: %v", row.Sort, content, err)
		}
	}
	return len(rows)
}

// backUpDuringChanges calls change repeatedly while it writes backups of source, and passes each restored project to verify.
func backUpDuringChanges(t *testing.T, source string, change func(index int) error, verify func(target string)) {
	t.Helper()
	var changes sync.WaitGroup
	defer changes.Wait()
	ctx, stopChanges := context.WithCancel(t.Context())
	defer stopChanges()
	changes.Go(func() {
		for index := 0; ctx.Err() == nil; index++ {
			if err := change(index); err != nil {
				t.Error(err)
				return
			}
		}
	})
	backupPath := filepath.Join(t.TempDir(), "backup")
	for range 3 {
		_, err := WriteBackup(t.Context(), source, testEnvironment, backupPath)
		requireNoError(t, err)
		target := t.TempDir()
		_, err = RestoreBackup(t.Context(), target, testEnvironment, backupPath)
		requireNoError(t, err)
		verify(target)
	}
}

func TestBackupDuringPurgesHasEveryReferencedBlob(t *testing.T) {
	const ownerCount = 20
	source := t.TempDir()
	useHost(t, source, Server, func(host *Host) {
		// This blob is archived first, and gives the purges time to overtake the backup.
		requireNoError(t, host.blobs.Put(t.Context(), store.BlobKey{Owner: "large", Name: "file"}, bytes.NewReader(make([]byte, 32<<20)), blobExpiry))
		for index := range ownerCount {
			requireNoError(t, createOwner(t.Context(), host, fmt.Sprint("owner", index)))
		}
		replaceOwner := func(index int) error {
			return errors.Join(createOwner(t.Context(), host, fmt.Sprint("owner", index+ownerCount)), purgeOwner(t.Context(), host, fmt.Sprint("owner", index)))
		}
		backUpDuringChanges(t, source, replaceOwner, func(target string) {
			useHost(t, target, Observer, func(restored *Host) {
				if rowCount := verifyOwners(t, restored); rowCount != ownerCount && rowCount != ownerCount+1 {
					t.Errorf("restored %d rows, expected %d or one more", rowCount, ownerCount)
				}
			})
		})
	})
}

func writeTestBackup(t *testing.T) (backupPath string) {
	t.Helper()
	source, backupPath := t.TempDir(), filepath.Join(t.TempDir(), "backup")
	useHost(t, source, Observer, func(host *Host) {
		requireNoError(t, createOwner(t.Context(), host, "parent"))
		requireNoError(t, host.blobs.Copy(t.Context(), store.BlobKey{Owner: "parent", Name: "input"}, store.BlobKey{Owner: "child", Name: "input"}, blobExpiry))
	})
	_, err := WriteBackup(t.Context(), source, testEnvironment, backupPath)
	requireNoError(t, err)
	return backupPath
}

func TestBackupIsPrivateAndKeepsLinksAndExpiries(t *testing.T) {
	backupPath, target := writeTestBackup(t), t.TempDir()
	info, err := os.Stat(backupPath)
	requireNoError(t, err)
	if entries, _ := os.ReadDir(filepath.Dir(backupPath)); info.Mode().Perm() != 0o600 || len(entries) != 1 {
		t.Errorf("the backup has mode %v, in a directory of %v", info.Mode(), entries)
	}
	_, err = RestoreBackup(t.Context(), target, testEnvironment, backupPath)
	requireNoError(t, err)
	useHost(t, target, Server, func(host *Host) {
		parent, parentErr := os.Stat(host.blobs.path(store.BlobKey{Owner: "parent", Name: "input"}))
		child, childErr := os.Stat(host.blobs.path(store.BlobKey{Owner: "child", Name: "input"}))
		requireNoError(t, errors.Join(parentErr, childErr))
		if !os.SameFile(parent, child) || !parent.ModTime().Equal(blobExpiry) {
			t.Errorf("linked: %t; the expiry is %s, expected %s", os.SameFile(parent, child), parent.ModTime(), blobExpiry)
		}
		if reason := getPauseReason(t, host); !strings.Contains(reason, "restored from a backup") {
			t.Errorf("the pause reason is %q", reason)
		}
	})
}

func TestInterruptedBackupKeepsTheEarlierFile(t *testing.T) {
	source, backupPath := t.TempDir(), filepath.Join(t.TempDir(), "backup")
	requireNoError(t, os.WriteFile(backupPath, []byte("earlier"), 0o600))
	useHost(t, source, Observer, func(*Host) {})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := WriteBackup(ctx, source, testEnvironment, backupPath)
	content, _ := os.ReadFile(backupPath)
	if entries, _ := os.ReadDir(filepath.Dir(backupPath)); err == nil || string(content) != "earlier" || len(entries) != 1 {
		t.Errorf("got %v, the content %q and the entries %v", err, content, entries)
	}
}

type archiveEntry struct {
	header  tar.Header
	content []byte
}

func decodeArchive(t *testing.T, data []byte) (entries []archiveEntry) {
	decompressor, err := gzip.NewReader(bytes.NewReader(data))
	requireNoError(t, err)
	for reader := tar.NewReader(decompressor); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return entries
		}
		requireNoError(t, err)
		content, err := io.ReadAll(reader)
		requireNoError(t, err)
		entries = append(entries, archiveEntry{*header, content})
	}
}

func encodeArchive(t *testing.T, entries ...archiveEntry) []byte {
	var data bytes.Buffer
	compressor := gzip.NewWriter(&data)
	writer := tar.NewWriter(compressor)
	for _, entry := range entries {
		entry.header.Size = int64(len(entry.content))
		requireNoError(t, writer.WriteHeader(&entry.header))
		_, err := writer.Write(entry.content)
		requireNoError(t, err)
	}
	requireNoError(t, errors.Join(writer.Close(), compressor.Close()))
	return data.Bytes()
}

func TestRestoreRefusesInvalidBackups(t *testing.T) {
	validPath := writeTestBackup(t)
	valid, err := os.ReadFile(validPath)
	requireNoError(t, err)
	entries := decodeArchive(t, valid)
	manifest, database := entries[0], entries[1]
	appendEntry := func(header tar.Header) []byte {
		return encodeArchive(t, manifest, database, archiveEntry{header: header})
	}
	flipByte := func(index int) []byte {
		corrupt := slices.Clone(valid)
		corrupt[index] ^= 0xff
		return corrupt
	}
	target, backupPath := t.TempDir(), filepath.Join(t.TempDir(), "backup")
	for _, test := range []struct {
		name            string
		content         []byte
		expectedMessage string
	}{
		{"an empty file", nil, "not a backup"},
		{"another archive", encodeArchive(t, database), "not a backup"},
		{"half of the file", valid[:len(valid)/2], "corrupt or truncated"},
		{"a missing last byte", valid[:len(valid)-1], "corrupt or truncated"},
		{"a changed byte", flipByte(len(valid) / 2), "corrupt or truncated"},
		{"a changed checksum", flipByte(len(valid) - 6), "corrupt or truncated"},
		{"no database", encodeArchive(t, manifest), "corrupt or truncated"},
		{"an empty database", encodeArchive(t, manifest, archiveEntry{header: database.header}), "database is invalid"},
		{"a truncated database", encodeArchive(t, manifest, archiveEntry{database.header, database.content[:5000]}), "database is invalid"},
		{"a newer format", encodeArchive(t, archiveEntry{manifest.header, []byte(`{"format": 2}`)}), "a newer Tadka"},
		{"a parent directory", appendEntry(tar.Header{Name: "blobs/../outside"}), "blobs/OWNER/NAME"},
		{"an absolute name", appendEntry(tar.Header{Name: filepath.Join(target, "outside")}), "blobs/OWNER/NAME"},
		{"a hard link to another file", appendEntry(tar.Header{Typeflag: tar.TypeLink, Name: "blobs/a/b", Linkname: "../jobs.db"}), "blobs/OWNER/NAME"},
		{"a symbolic link", appendEntry(tar.Header{Typeflag: tar.TypeSymlink, Name: "blobs/a/b", Linkname: target}), "neither a file nor a hard link"},
	} {
		requireNoError(t, os.WriteFile(backupPath, test.content, 0o600))
		if _, err := RestoreBackup(t.Context(), target, testEnvironment, backupPath); err == nil || !strings.Contains(err.Error(), test.expectedMessage) {
			t.Errorf("%s: got %v, expected %q", test.name, err, test.expectedMessage)
		}
		if files, _ := os.ReadDir(string(getStoreDirectory(target, testEnvironment))); len(files) != 1 || files[0].Name() != "blobs.lock" {
			t.Errorf("%s: the store's directory holds %v", test.name, files)
		}
	}
	useHost(t, target, Server, func(*Host) {
		if _, err := RestoreBackup(t.Context(), target, testEnvironment, validPath); err == nil || !strings.Contains(err.Error(), "a running Tadka process") {
			t.Errorf("a restore under a server gave %v", err)
		}
	})
}
