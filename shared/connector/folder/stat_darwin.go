package folder

import (
	"io/fs"
	"os"
	"syscall"
	"time"
)

// getArrivalTime returns the status change time, which mv and cp -p do not preserve.
func getArrivalTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctimespec.Unix())
}

func getBirthTime(_ *os.File, info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Birthtimespec.Unix())
}

func detectWriter(*os.File) writerStatus { return writerUnknown }
