package local

import (
	"os"
	"syscall"
)

func readFileIdentity(path string) (fileIdentity, error) {
	file, err := os.Open(path)
	if err != nil {
		return fileIdentity{}, err
	}
	defer file.Close()
	var info syscall.ByHandleFileInformation
	err = syscall.GetFileInformationByHandle(syscall.Handle(file.Fd()), &info)
	return fileIdentity{Inode: uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow)}, err
}

func readMachineID() string { return "" }
