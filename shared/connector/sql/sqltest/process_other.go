//go:build !linux

package sqltest

import (
	"os/exec"
	"syscall"
)

const stopSignal = syscall.SIGQUIT

func confine(command *exec.Cmd, dir string, _ bool) error {
	command.Dir = dir
	return nil
}
