//go:build unix

package localstack

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/tadka/tadka/infra/sqlite"
	"github.com/tadka/tadka/shared/store"
)

// laptop is the local host: a copy of the project, with `tadka serve` running.
type laptop struct {
	dir, url string
	server   *exec.Cmd
	opened   func() *sqlite.Store

	// program, if set, replaces the current tadka binary, and env adds to its environment.
	program string
	env     []string
}

func onLaptop(t *testing.T) *host {
	url, err := localEffects()
	must(t, err)
	project, err := testProject(url + "/local")
	must(t, err)
	return laptopWith(t, project, secrets)
}

func laptopWith(t *testing.T, project files, secrets map[string]string) *host {
	must(t, buildCommand())
	for name, text := range secrets {
		if strings.Contains(text, "\n") {
			text = `"` + text + `"`
		}
		project[".env"] += name + "=" + text + "\n"
	}
	l := &laptop{dir: t.TempDir()}
	must(t, project.write(l.dir))
	l.opened = sync.OnceValue(func() *sqlite.Store {
		store, err := sqlite.OpenStore(filepath.Join(l.dataDir(), "jobs.db"))
		must(t, err)
		t.Cleanup(func() { must(t, store.Close()) })
		return store
	})
	t.Cleanup(func() {
		if l.crash(t, ""); t.Failed() {
			t.Logf("tadka serve said:\n%s", l.log())
		}
	})
	l.serve(t)
	return newHost(t, l)
}

func (l *laptop) name() string       { return "local" }
func (l *laptop) gateway() string    { return l.url }
func (l *laptop) store() store.Store { return l.opened() }
func (l *laptop) dataDir() string    { return filepath.Join(l.dir, ".tadka", "sandbox") }
func (l *laptop) logFile() string    { return filepath.Join(l.dir, "serve.log") }

// log is what the latest server has printed.
func (l *laptop) log() string {
	text, _ := os.ReadFile(l.logFile()) // none is empty
	return string(text)
}

// tadkaCommand returns a command for the tadka binary at program, or for the current one if program is empty.
func tadkaCommand(ctx context.Context, program string, env []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, cmp.Or(program, binary("tadka")), args...)
	cmd.Env = append(append(os.Environ(), "TADKA_USER=tester"), env...)
	return cmd
}

func (l *laptop) command(ctx context.Context, args ...string) *exec.Cmd {
	return tadkaCommand(ctx, l.program, l.env, append([]string{"-C", l.dir}, args...)...)
}

var serving = regexp.MustCompile(`msg=serving url=(\S+) `)

// startupDiagnostic matches a diagnostic that is printed outside the log.
var startupDiagnostic = regexp.MustCompile(`(?m)^\S+: error: `)

func (l *laptop) serve(t testing.TB) {
	t.Helper()
	log, err := os.Create(l.logFile())
	must(t, err)
	defer log.Close()
	l.server = l.command(t.Context(), "serve", "--listen", "127.0.0.1:0")
	l.server.Stderr = log
	must(t, l.server.Start())
	eventually(t, "tadka serves", func() bool {
		text := l.log()
		if strings.Contains(text, "tadka: ") || startupDiagnostic.MatchString(text) {
			t.Fatal("tadka serve did not start")
		}
		found := serving.FindStringSubmatch(text)
		if found != nil {
			l.url = found[1]
		}
		return found != nil
	})
}

func (l *laptop) crash(*testing.T, string) { l.stopServer() }

func (l *laptop) stopServer() {
	if l.server != nil {
		_ = l.server.Process.Kill() // it may have ended already
		_ = l.server.Wait()
		l.server = nil
	}
}

// nudge only starts a dead server, since a live one needs none.
func (l *laptop) nudge(t *testing.T, _, _ string) {
	if l.server == nil {
		l.serve(t)
	}
}

func (l *laptop) change(t *testing.T, recipe string, edit func(string) string) {
	t.Helper()
	reloads := func() int { return strings.Count(l.log(), "msg=reloaded") }
	path, before := filepath.Join(l.dir, recipeFile(recipe)), reloads()
	text, err := os.ReadFile(path)
	must(t, err)
	if edited := edit(string(text)); edited == "" {
		must(t, os.RemoveAll(filepath.Dir(path)))
	} else {
		// By way of another folder, so that the server never sees half of it.
		draft := filepath.Join(l.dir, "draft")
		must(t, os.WriteFile(draft, []byte(edited), 0o644))
		must(t, os.Rename(draft, path))
	}
	eventually(t, "the edit is loaded", func() bool { return reloads() > before })
}
