// Tadka-rig deploys the template.yaml of the current folder to a stand-in for AWS
// on loopback, and runs a command, such as a shell, whose AWS calls go there.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"

	"github.com/tadka/tadka/infra/sam"
	"github.com/tadka/tadka/localstack/rig"
)

func main() {
	if len(os.Args) < 3 {
		fmt.Fprintln(os.Stderr, "usage: tadka-rig STACK COMMAND [ARGUMENT…]")
		os.Exit(2)
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // the command gets it too, and the rig ends after that
	if err := run(os.Args[1], exec.Command(os.Args[2], os.Args[3:]...)); err != nil {
		fmt.Fprintln(os.Stderr, "tadka-rig:", err)
		os.Exit(1)
	}
}

func run(stack string, command *exec.Cmd) error {
	template, err := filepath.Abs(sam.TemplateFile)
	if err != nil {
		return err
	}
	r, err := rig.Start()
	if err != nil {
		return err
	}
	defer r.Close()
	if _, err := r.Deploy(context.Background(), template, stack); err != nil {
		return err
	}
	command.Env, command.Stdin, command.Stdout, command.Stderr = append(os.Environ(), r.Env()...), os.Stdin, os.Stdout, os.Stderr
	return command.Run()
}
