// Package server runs a project in one process: triggers, HTTP endpoints, the
// console, metrics and reloading.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"

	"github.com/tadka/tadka/infra/gateway"
	"github.com/tadka/tadka/infra/local"
	"github.com/tadka/tadka/infra/workspace"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/trigger"
)

// Options configure Run.
type Options struct {
	ListenAddress string
	// PublicURL is the base of job.url. It defaults to the listener's address.
	PublicURL     string
	EnableConsole bool
	Log           *slog.Logger
}

// Run serves the project of w until ctx is done, and then drains.
func Run(ctx context.Context, w *workspace.Workspace, options Options) error {
	dir, err := w.FindProject()
	if err != nil {
		return err
	}
	loaded := fingerprint(dir)
	p, err := w.LoadProjectOrLastGood()
	if err != nil {
		return err
	}
	if err := checkConsole(options.ListenAddress, p.Console); options.EnableConsole && err != nil {
		return workspace.NewUsageError("%w; or leave the console out with --no-console", err)
	}
	listener, err := net.Listen("tcp", options.ListenAddress)
	if err != nil {
		return err
	}
	defer listener.Close()
	listening, log, metrics := "http://"+listener.Addr().String(), options.Log, newMetrics()
	s, err := workspace.OpenLocalSession(p, local.Server, func(config *engine.Config) {
		ended := config.OnJobEnded
		config.GatewayURL = cmp.Or(options.PublicURL, listening)
		config.Log, config.JobURL, config.OnJobEnded = log, config.GatewayURL+"/jobs/", func(j *job.Job) {
			ended(j)
			metrics.jobEnded(j)
			if failure := j.GetVisibleFailure(); j.Status == job.Failed {
				log.Warn("job failed", "job", j.ID, "recipe", j.Recipe, "step", failure.Step, "type", failure.Type, "error", failure.Message)
			}
		}
	})
	if err != nil {
		return err
	}

	deployProject(s, p)
	recordDeployment(ctx, s, p)

	endpoints := gateway.New(s.Engine)
	mux := http.NewServeMux()
	mux.Handle(gateway.HooksPath, endpoints)
	mux.Handle(gateway.APIPath, endpoints)
	mux.Handle(gateway.CallbacksPath, endpoints)
	mux.Handle("GET /metrics", newMetricsHandler(ctx, s.Ops, metrics, endpoints))
	if options.EnableConsole {
		pages, err := newConsoleHandler(w, s, listener, options.PublicURL)
		if err != nil {
			return errors.Join(err, s.Close())
		}
		mux.Handle("/", pages)
	}
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		if err := s.Host.CheckHealth(r.Context()); err != nil {
			log.Error("the health check failed", "error", err)
			http.Error(w, "the job store cannot be written; the log says why", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})

	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	edits := &reloader{workspace: w, session: s, loaded: loaded, onDeployed: func(p *workspace.Project) { recordDeployment(ctx, s, p) }}
	s.Host.BeforeHandoff = func() { edits.deployIfChanged(fingerprint(dir)) } // a command expects the recipe that it has just read
	s.StartHost()
	background.Go(func() { trigger.Serve(ctx, trigger.NewHost(s.Engine)) })
	background.Go(func() { edits.watchFiles(ctx) })
	background.Go(func() { logIncidents(ctx, s) })
	log.Info("serving", "url", listening, "project", p.Name, "environment", p.Environment, "recipes", len(s.Client.ListPlans()))
	err = serveHTTP(ctx, listener, mux, log)
	endpoints.Close()
	stop()
	background.Wait()
	return errors.Join(err, s.Close())
}
