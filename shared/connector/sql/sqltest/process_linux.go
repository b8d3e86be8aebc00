package sqltest

import (
	"os"
	"os/exec"
	"syscall"
)

// stopSignal ends a server without waiting for its clients.
const stopSignal = syscall.SIGQUIT

const nobody = 65534

// confine makes a command end with the tests, and keeps it from running as root, unless canRunAsRoot.
func confine(command *exec.Cmd, dir string, canRunAsRoot bool) error {
	command.Dir, command.SysProcAttr = dir, &syscall.SysProcAttr{Pdeathsig: stopSignal}
	if os.Getuid() != 0 || canRunAsRoot {
		return nil
	}
	command.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	return os.Chown(dir, nobody, nobody)
}
