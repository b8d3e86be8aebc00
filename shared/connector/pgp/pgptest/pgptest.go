// Package pgptest runs GnuPG with a temporary home directory.
package pgptest

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/testenv"
)

// GnuPG is a keyring that lasts until the test ends. It never uses a key server.
type GnuPG struct {
	t             testing.TB
	homeDirectory string
}

// Start returns an empty keyring, or skips the test if GnuPG is missing.
func Start(t testing.TB) *GnuPG {
	if _, err := exec.LookPath("gpg"); err != nil {
		testenv.Missing(t, "GnuPG")
	}
	homeDirectory, err := os.MkdirTemp("", "gpg") //nolint:usetesting // the path of the agent's socket must be short
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = exec.Command("gpgconf", "--homedir", homeDirectory, "--kill", "gpg-agent").Run() // the agent also exits once its socket is removed
		os.RemoveAll(homeDirectory)
	})
	// The lowest iteration count makes keys with a passphrase quick to use.
	if err := os.WriteFile(homeDirectory+"/gpg-agent.conf", []byte("s2k-count 65536\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return &GnuPG{t, homeDirectory}
}

// Run returns the output of gpg, which must succeed.
func (g *GnuPG) Run(input string, arguments ...string) string {
	g.t.Helper()
	options := []string{"--homedir", g.homeDirectory, "--batch", "--disable-dirmngr", "--trust-model", "always", "--pinentry-mode", "loopback"}
	command := exec.CommandContext(g.t.Context(), "gpg", append(options, arguments...)...)
	var diagnostics bytes.Buffer
	command.Stdin, command.Stderr = strings.NewReader(input), &diagnostics
	output, err := command.Output()
	if err != nil {
		g.t.Fatalf("gpg %s: %v\n%s", arguments, err, &diagnostics)
	}
	return string(output)
}

// GenerateKey creates a key with an encryption subkey, and returns it in ASCII armor.
// algorithm is one of gpg's, such as future-default.
func (g *GnuPG) GenerateKey(address, algorithm, passphrase string) (privateKey, publicKey string) {
	g.Run("", "--passphrase", passphrase, "--quick-generate-key", address, algorithm, "default", "never")
	return g.Run("", "--passphrase", passphrase, "--armor", "--export-secret-keys", address), g.Run("", "--armor", "--export", address)
}
