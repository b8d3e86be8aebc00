// Tadka checks, tests, runs and builds recipes.
package main

import (
	"os"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/tadka/tadka/infra/cli"
)

// heapLimitRatio leaves part of the cgroup's memory to the executable and to socket buffers.
const heapLimitRatio = 0.8

func main() {
	// Set does nothing if GOMEMLIMIT is set. It fails where there is no cgroup, and so no limit.
	_, _ = memlimit.Set(memlimit.WithRatio(heapLimitRatio))
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
