//go:build linux || darwin

package folder

import (
	"io/fs"
	"syscall"
)

func getInode(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }
