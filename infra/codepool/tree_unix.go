//go:build unix

package codepool

import (
	"os/exec"
	"sync"
	"syscall"
)

// watchdogScript waits for the end of its input, which means that Tadka has died, and then
// cleans up. It ignores the SIGTERM with which an adapter ends a job's remaining processes.
const watchdogScript = `trap '' TERM; echo; read -r line; rm -rf "$1"; kill -KILL 0`

// processTree is an interpreter and its descendants, in a process group that a watchdog leads.
type processTree struct {
	groupID, rootID int
	// kill ends every process. The watchdog is reaped only then, so the group's id is not reused earlier.
	kill func()
}

// startProcessTree starts command. If Tadka dies, the tree ends and directory is removed.
func startProcessTree(command *exec.Cmd, directory string) (*processTree, error) {
	watchdog, err := startWatchdog(directory, command.Env)
	if err != nil {
		return nil, err
	}
	tree := &processTree{groupID: watchdog.Process.Pid}
	tree.kill = sync.OnceFunc(func() {
		for _, id := range append(tree.listDescendants(), -tree.groupID) {
			_ = syscall.Kill(id, syscall.SIGKILL) // it may have exited
		}
		_ = watchdog.Wait() // it reports the signal
	})
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: tree.groupID}
	err = command.Start()
	if err != nil {
		tree.kill()
		return nil, err
	}
	tree.rootID = command.Process.Pid
	return tree, nil
}

// startWatchdog returns once the watchdog ignores SIGTERM. Wait closes its pipes.
func startWatchdog(directory string, environment []string) (*exec.Cmd, error) {
	watchdog := exec.Command("/bin/sh", "-c", watchdogScript, "tadka-watchdog", directory)
	watchdog.Env, watchdog.SysProcAttr = environment, &syscall.SysProcAttr{Setpgid: true}
	_, err := watchdog.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := watchdog.StdoutPipe()
	if err == nil {
		err = watchdog.Start()
	}
	if err == nil {
		_, err = output.Read(make([]byte, 1))
	}
	return watchdog, err
}
