package local

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

func readFileIdentity(path string) (fileIdentity, error) {
	var extended unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_BTIME, &extended) == nil && extended.Mask&unix.STATX_BTIME != 0 {
		return fileIdentity{Inode: extended.Ino, BirthTime: extended.Btime.Sec*1e9 + int64(extended.Btime.Nsec)}, nil
	}
	var status unix.Stat_t
	if err := unix.Stat(path, &status); err != nil {
		return fileIdentity{}, &os.PathError{Op: "stat", Path: path, Err: err}
	}
	return fileIdentity{Inode: status.Ino}, nil
}

// readMachineID returns a digest of the machine's id, or "" if a restart can
// change that: in a container, or where the id is mounted over a read-only /etc.
func readMachineID() string {
	const path = "/etc/machine-id"
	var file, directory unix.Stat_t
	if isInContainer() || unix.Stat(path, &file) != nil || unix.Stat("/etc", &directory) != nil || file.Dev != directory.Dev {
		return ""
	}
	content, err := os.ReadFile(path)
	id := strings.TrimSpace(string(content))
	if err != nil || len(id) != 32 {
		return ""
	}
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte("tadka "+id)))
}

// isInContainer also reports true for a root file system that is an overlay or in memory.
func isInContainer() bool {
	var root unix.Statfs_t
	if unix.Statfs("/", &root) != nil || root.Type == unix.OVERLAYFS_SUPER_MAGIC || root.Type == unix.TMPFS_MAGIC {
		return true
	}
	return unix.Access("/.dockerenv", unix.F_OK) == nil || unix.Access("/run/.containerenv", unix.F_OK) == nil
}
