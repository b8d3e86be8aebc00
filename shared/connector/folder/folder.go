// Package folder is the file store in a local directory.
package folder

import (
	"context"
	"path/filepath"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/filestore"
)

type settings struct {
	Path string `input:"path,required" help:"The directory. A relative path starts at the project's directory."`
}

// Connection is the folder connection kind.
var Connection = action.DefineConnection(action.ConnectionKind{
	Name:    "folder",
	Help:    "A local directory that stands in for a bucket or an SFTP server. No key or link leads outside it.",
	Example: "path: files\n",
}, func(_ context.Context, host action.Host, s settings) (action.Connection, error) {
	directory := s.Path
	if !filepath.IsAbs(directory) {
		directory = filepath.Join(host.Dir, directory)
	}
	// The directory is opened for each operation, so that it may be replaced.
	mount := func(context.Context) (filestore.FileSystem, error) { return OpenFileSystem(directory) }
	return store{filestore.Tree{Mount: mount}, directory}, nil
})

type store struct {
	filestore.Tree
	directory string
}

func (store) Close() error { return nil }

func (store) NormalizePath(keyOrPrefix string) string { return keyOrPrefix }

func (s store) GetLocation() string { return s.directory }

func (store) GetCurrentTime() time.Time { return GetCurrentTime() }

// GetCurrentTime returns a lower bound for the times of new files. The kernel's clock for them lags by up to a tick.
func GetCurrentTime() time.Time { return time.Now().Add(-20 * time.Millisecond) }
