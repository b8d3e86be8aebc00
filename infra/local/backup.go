package local

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/tadka/tadka/shared/store"
)

// A backup is a gzip-compressed tar archive of manifestName, databaseName,
// blobs/OWNER/NAME and storage/KEY, in that order. A blob's modification time is its expiry.
const (
	manifestName = "tadka-backup.json"
	backupFormat = 1
)

type backupManifest struct {
	Format      int       `json:"format"`
	Environment string    `json:"environment"`
	CreatedAt   time.Time `json:"created_at"`
}

// BackupSummary describes a backup that was written or restored.
type BackupSummary struct {
	File        string    `json:"file"`
	Environment string    `json:"environment"`
	CreatedAt   time.Time `json:"created_at"`
	BlobCount   int       `json:"blob_count"`
}

// WriteBackup writes a consistent backup of an environment's store, which may be
// in use, to outputPath. It replaces that file only once the backup is complete.
func WriteBackup(ctx context.Context, projectDirectory, environment, outputPath string) (BackupSummary, error) {
	directory := getStoreDirectory(projectDirectory, environment)
	if err := checkBackupPaths(directory, outputPath); err != nil {
		return BackupSummary{}, err
	}
	stagingDirectory, err := os.MkdirTemp(filepath.Dir(outputPath), ".tadka-backup-")
	if err != nil {
		return BackupSummary{}, err
	}
	defer os.RemoveAll(stagingDirectory)
	resumeDeletions, err := directory.getBlobs().deferDeletions(ctx)
	if err != nil {
		return BackupSummary{}, err
	}
	defer resumeDeletions()

	manifest := backupManifest{Format: backupFormat, Environment: environment, CreatedAt: time.Now().UTC().Truncate(time.Second)}
	snapshotPath, archivePath := filepath.Join(stagingDirectory, databaseName), filepath.Join(stagingDirectory, "archive")
	defer os.RemoveAll(directory.getStorageSnapshotPath())
	if err := directory.writeSnapshots(ctx, snapshotPath); err != nil {
		return BackupSummary{}, err
	}
	var blobCount int
	err = createSyncedFile(archivePath, func(output io.Writer) (err error) {
		blobCount, err = writeArchive(ctx, output, manifest, snapshotPath, directory)
		return err
	})
	if err == nil {
		err = os.Rename(archivePath, outputPath)
	}
	if err != nil {
		return BackupSummary{}, err
	}
	return BackupSummary{outputPath, environment, manifest.CreatedAt, blobCount}, syncDir(filepath.Dir(outputPath))
}

func checkBackupPaths(directory storeDirectory, outputPath string) error {
	if _, err := os.Stat(directory.getDatabasePath()); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no store in %s", directory)
	}
	if info, err := os.Lstat(outputPath); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s exists and is not a regular file", outputPath)
	}
	storePath, err := resolvePath(string(directory))
	if err != nil {
		return err
	}
	outputDirectory, err := resolvePath(filepath.Dir(outputPath))
	if err != nil {
		return err
	}
	if relativePath, err := filepath.Rel(storePath, outputDirectory); err == nil && filepath.IsLocal(relativePath) {
		return fmt.Errorf("%s is inside the store's directory", outputPath)
	}
	return nil
}

func resolvePath(path string) (string, error) {
	absolutePath, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolutePath)
}

// createSyncedFile creates a file that only its owner can read, with the content that write gives.
func createSyncedFile(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(file, 64<<10)
	if err = write(buffer); err == nil {
		err = errors.Join(buffer.Flush(), file.Sync())
	}
	return errors.Join(err, file.Close())
}

func writeArchive(ctx context.Context, output io.Writer, manifest backupManifest, snapshotPath string, directory storeDirectory) (blobCount int, err error) {
	compressor, err := gzip.NewWriterLevel(output, gzip.BestSpeed)
	if err != nil {
		return 0, err
	}
	archive := &archiveWriter{ctx: ctx, entries: tar.NewWriter(compressor), writtenKeys: map[store.BlobKey]bool{}, linkTargets: map[string]linkTarget{}}
	if err := archive.writeManifest(manifest); err != nil {
		return 0, err
	}
	if err := archive.writeFileAt(databaseName, snapshotPath); err != nil {
		return 0, err
	}
	if err := directory.getBlobs().visitBlobs(archive.writeBlob); err != nil {
		return 0, err
	}
	if err := visitStorageFiles(directory.getStorageSnapshotPath(), archive.writeStorageFile); err != nil {
		return 0, err
	}
	return len(archive.writtenKeys), errors.Join(archive.entries.Close(), compressor.Close())
}

type archiveWriter struct {
	ctx         context.Context
	entries     *tar.Writer
	writtenKeys map[store.BlobKey]bool
	// linkTargets has the last file that was written with each blob name. The copies of a blob are hard links with its name.
	linkTargets map[string]linkTarget
}

type linkTarget struct {
	entryName string
	info      fs.FileInfo
}

func (w *archiveWriter) writeManifest(manifest backupManifest) error {
	data, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	if err := w.entries.WriteHeader(&tar.Header{Name: manifestName, Mode: 0o600, Size: int64(len(data)), ModTime: manifest.CreatedAt}); err != nil {
		return err
	}
	_, err = w.entries.Write(data)
	return err
}

func (w *archiveWriter) writeFileAt(entryName, filePath string) error {
	file, err := os.Open(filePath)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return w.writeFile(entryName, info, file)
}

func (w *archiveWriter) writeBlob(key store.BlobKey, file *os.File) error {
	info, err := file.Stat()
	if err != nil || w.writtenKeys[key] {
		return err
	}
	w.writtenKeys[key] = true
	entryName := path.Join(blobDirectoryName, key.Owner, key.Name)
	if target := w.linkTargets[key.Name]; os.SameFile(target.info, info) {
		return w.entries.WriteHeader(&tar.Header{Typeflag: tar.TypeLink, Name: entryName, Linkname: target.entryName, Mode: 0o600, ModTime: info.ModTime()})
	}
	w.linkTargets[key.Name] = linkTarget{entryName, info}
	return w.writeFile(entryName, info, file)
}

func (w *archiveWriter) writeFile(entryName string, info fs.FileInfo, content io.Reader) error {
	// Only the PAX format has times in nanoseconds.
	if err := w.entries.WriteHeader(&tar.Header{Name: entryName, Mode: 0o600, Size: info.Size(), ModTime: info.ModTime(), Format: tar.FormatPAX}); err != nil {
		return err
	}
	_, err := io.Copy(w.entries, cancelableReader{w.ctx, content})
	return err
}

// cancelableReader fails once ctx is done.
type cancelableReader struct {
	ctx    context.Context
	source io.Reader
}

func (r cancelableReader) Read(buffer []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.source.Read(buffer)
}
