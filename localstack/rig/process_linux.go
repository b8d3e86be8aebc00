package rig

import "syscall"

// endWithParent leaves no emulator behind a test that panics or times out.
func endWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
