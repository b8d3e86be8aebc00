package local

import "path/filepath"

// The names in a storeDirectory, and in a backup.
const (
	databaseName      = "jobs.db"
	blobDirectoryName = "blobs"
	// storageDirectoryName has the files of storage connections.
	storageDirectoryName = "storage"
)

// storeDirectory is the directory of one environment's store.
type storeDirectory string

func getStoreDirectory(projectDirectory, environment string) storeDirectory {
	return storeDirectory(filepath.Join(projectDirectory, ".tadka", environment))
}

func (d storeDirectory) join(name string) string { return filepath.Join(string(d), name) }
func (d storeDirectory) getDatabasePath() string { return d.join(databaseName) }
func (d storeDirectory) getStoragePath() string  { return d.join(storageDirectoryName) }
func (d storeDirectory) getBlobs() Blobs         { return Blobs{d.join(blobDirectoryName)} }
func (d storeDirectory) getProcesses() processes { return processes{dir: d.join("processes")} }
