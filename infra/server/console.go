package server

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/tadka/tadka/infra/console"
	"github.com/tadka/tadka/infra/workspace"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/recipe"
)

// RunConsole serves only the console of s until ctx is done. It prints its URL to output.
func RunConsole(ctx context.Context, w *workspace.Workspace, s *workspace.Session, listen, publicURL string, output io.Writer) error {
	if err := checkConsole(listen, s.GetConsoleSettings()); err != nil {
		return workspace.UsageError{Err: err}
	}
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	pages, err := newConsoleHandler(w, s, listener, publicURL)
	if err != nil {
		return err
	}
	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if s.LocalProject != nil {
		deployProject(s, s.LocalProject)
	}
	s.StartHost()
	if s.Stack != nil {
		background.Go(func() { followDeploys(ctx, s) })
	} else {
		edits := &reloader{workspace: w, session: s, loaded: fingerprint(s.LocalProject.Dir), onDeployed: func(*workspace.Project) {}}
		background.Go(func() { edits.watchFiles(ctx) })
	}
	fmt.Fprintf(output, "http://%s\n", listener.Addr())
	return serveHTTP(ctx, listener, pages, s.Engine.Config.Log)
}

// checkConsole refuses an address before anything listens on it. One that cannot be read is left for Listen to refuse.
func checkConsole(listen string, settings recipe.ConsoleSettings) error {
	address, err := net.ResolveTCPAddr("tcp", listen)
	if err != nil {
		return nil
	}
	return console.CheckAccess(address, os.Getenv(console.TokenVariable), settings)
}

func newConsoleHandler(w *workspace.Workspace, s *workspace.Session, listener net.Listener, publicURL string) (http.Handler, error) {
	s.Interface = ops.InterfaceConsole
	options := console.Options{
		Ops: s.Ops, Stack: w.Stack, Address: listener.Addr(), PublicURL: publicURL,
		Token: os.Getenv(console.TokenVariable), GetSettings: s.GetConsoleSettings, Secrets: s.Engine.Config.Secrets,
	}
	if s.Stack != nil {
		options.Environment = s.Stack.Environment
	} else {
		options.Project, options.Environment = s.LocalProject.Name, s.LocalProject.Environment
	}
	return console.New(options)
}

// followDeploys rereads a stack's recipes each minute, until ctx ends.
func followDeploys(ctx context.Context, s *workspace.Session) {
	for s.Engine.Config.Clock.Sleep(ctx, time.Minute) == nil {
		if outlines, err := s.Stack.Outlines(ctx); err == nil {
			s.Engine.Client.Deploy(outlines...)
		} else if ctx.Err() == nil {
			s.Engine.Config.Log.Warn("could not reread the stack's recipes", "error", err)
		}
	}
}
