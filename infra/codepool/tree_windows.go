package codepool

import (
	"os/exec"
	"strconv"
	"sync"
)

// processTree is an interpreter and its descendants.
type processTree struct{ kill func() }

func startProcessTree(command *exec.Cmd, _ string) (*processTree, error) {
	return &processTree{sync.OnceFunc(func() {
		_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(command.Process.Pid)).Run() // it fails if the process has exited
	})}, command.Start()
}

// measureMemory returns 0, so Windows has no memory limit.
func (*processTree) measureMemory() int64 { return 0 }
