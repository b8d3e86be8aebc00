//go:build !linux && !darwin

package folder

import (
	"io/fs"
	"os"
	"time"
)

func getArrivalTime(info fs.FileInfo) time.Time { return info.ModTime() }

func getInode(fs.FileInfo) uint64 { return 0 }

func getBirthTime(_ *os.File, info fs.FileInfo) time.Time { return info.ModTime() }

func detectWriter(*os.File) writerStatus { return writerUnknown }
