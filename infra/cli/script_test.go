package cli_test

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tadka/tadka/infra/cli"
	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/infra/sam"
)

// TestMain puts the command on the path.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"tadka": func() { os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }})
}

func TestScripts(t *testing.T) {
	// build packages the program that lies beside the command, of which it reads only the header.
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_AARCH64), Version: uint32(elf.EV_CURRENT)}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01") // 64 bits, little-endian, version 1
	program, _ := binary.Append(nil, binary.LittleEndian, header)
	self, err := exec.LookPath("tadka")
	for variant := range host.VariantConsole + 1 {
		if err == nil {
			err = os.WriteFile(filepath.Join(filepath.Dir(self), sam.FormatBootstrapName(variant, "arm64")), program, 0o666)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{Dir: "testdata/script", Setup: startService, Cmds: map[string]func(*testscript.TestScript, bool, []string){
		// replace FILE OLD NEW edits a file.
		"replace": func(ts *testscript.TestScript, _ bool, args []string) {
			ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(ts.ReadFile(args[0]), args[1], args[2])), 0o666))
		},
		// capture NAME PATTERN sets the variable NAME to the first group of PATTERN in standard output.
		"capture": func(ts *testscript.TestScript, _ bool, args []string) {
			match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
			if match == nil {
				ts.Fatalf("standard output does not match %q", args[1])
			}
			ts.Setenv(args[0], match[1])
		},
		// exits STATUS ARGS… runs tadka, which must fail with that status.
		"exits": func(ts *testscript.TestScript, _ bool, args []string) {
			err := ts.Exec("tadka", args[1:]...)
			if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
				ts.Fatalf("got %v, want exit status %s", err, args[0])
			}
		},
	}})
}
