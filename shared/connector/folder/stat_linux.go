package folder

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// getArrivalTime returns the status change time, which mv and cp -p do not preserve.
func getArrivalTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}

// getBirthTime returns the modification time if the file system records no birth time.
func getBirthTime(file *os.File, info fs.FileInfo) time.Time {
	var status unix.Statx_t
	err := unix.Statx(int(file.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &status)
	if err != nil || status.Mask&unix.STATX_BTIME == 0 {
		return info.ModTime()
	}
	return time.Unix(status.Btime.Sec, int64(status.Btime.Nsec))
}

// detectWriter takes and releases a read lease, which the kernel refuses with EAGAIN
// while a process has the file open for writing. A lease needs ownership or CAP_LEASE.
func detectWriter(file *os.File) writerStatus {
	// Network file systems also return EAGAIN if the server has granted no delegation.
	var fileSystem unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &fileSystem) != nil {
		return writerUnknown
	}
	switch uint32(fileSystem.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC, unix.V9FS_MAGIC, unix.CEPH_SUPER_MAGIC:
		return writerUnknown
	}
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	switch {
	case errors.Is(err, unix.EAGAIN):
		return writerPresent
	case err != nil:
		return writerUnknown
	}
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // closing file also releases the lease
	return writerAbsent
}
