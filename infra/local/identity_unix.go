//go:build unix && !linux

package local

import (
	"os"
	"syscall"
)

func readFileIdentity(path string) (fileIdentity, error) {
	info, err := os.Stat(path)
	if err != nil {
		return fileIdentity{}, err
	}
	return fileIdentity{Inode: info.Sys().(*syscall.Stat_t).Ino}, nil
}

func readMachineID() string { return "" }
