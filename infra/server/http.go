package server

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"
)

const (
	// drainTimeout is how long open requests may delay the end of a server.
	drainTimeout = 35 * time.Second
	// uploadTimeout is the time limit for receiving a whole request.
	uploadTimeout = 20 * time.Minute
	// uploadIdleTimeout is the time limit for receiving the next bytes of a body.
	uploadIdleTimeout = time.Minute
	// drainIdleTimeout replaces uploadIdleTimeout once the server drains.
	drainIdleTimeout = 2 * time.Second
)

// serveHTTP serves until ctx ends, and then lets open requests finish.
func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	server := &http.Server{
		Handler:           limitUploadIdleTime(ctx, handler, uploadIdleTimeout, drainIdleTimeout),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: uploadTimeout, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	log.Info("draining")
	grace, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}
