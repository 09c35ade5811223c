// Package web serves the agent's metrics and health, and its full report to the node itself.
package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"time"

	toolkit "github.com/prometheus/exporter-toolkit/web"
	"golang.org/x/sync/errgroup"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/internal/agentapi"
	"github.com/nodewhy/nodewhy/internal/snapshotfile"
)

const (
	healthPath = "/healthz"

	requestTimeout = 10 * time.Second
	// idleTimeout outlasts a scrape interval, so that a scraper keeps its connection.
	idleTimeout    = 5 * time.Minute
	maxHeaderBytes = 64 << 10
)

// Content is what the server serves. None of its functions may wait for the node for more than a few seconds.
type Content struct {
	Metrics http.Handler
	// Health is about the agent alone: a fault of the node must not restart it.
	Health func() error
	// Report returns what to encode as JSON. period is that of its story, or zero if none was asked for.
	Report func(period time.Duration) any
	// Snapshot returns what the report was made from, or nil before the first.
	Snapshot func() *facts.Snapshot
}

// Server is already listening, and answers requests once Serve is called.
type Server struct {
	listener   net.Listener
	configFile string
}

// Listen opens the port and checks the TLS and authentication file, if there
// is one, so that a mistake in either stops the agent as it starts.
func Listen(ctx context.Context, address, configFile string) (*Server, error) {
	if err := toolkit.Validate(configFile); err != nil {
		return nil, fmt.Errorf("--web.config.file %s: %w", configFile, err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--web.listen-address: %w", err)
	}
	return &Server{listener: listener, configFile: configFile}, nil
}

// Addr is the address that the server listens on.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Serve serves until ctx ends, and then frees the port.
func (s *Server) Serve(ctx context.Context, content Content, log *slog.Logger) error {
	group, ctx := errgroup.WithContext(ctx)
	start := func(handler http.Handler, listener net.Listener, configFile string, log *slog.Logger) {
		server := &http.Server{
			Handler:        handler,
			ReadTimeout:    requestTimeout,
			WriteTimeout:   requestTimeout,
			IdleTimeout:    idleTimeout,
			MaxHeaderBytes: maxHeaderBytes,
			ErrorLog:       slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		}
		context.AfterFunc(ctx, func() { _ = server.Close() })
		group.Go(func() error {
			defer listener.Close()
			err := toolkit.Serve(listener, server, &toolkit.FlagConfig{WebConfigFile: &configFile}, log)
			if ctx.Err() != nil || errors.Is(err, http.ErrServerClosed) {
				return nil
			}
			return fmt.Errorf("serving on %s: %w", listener.Addr(), err)
		})
	}

	all := content.localRoutes()
	all.Handle("GET /metrics", content.Metrics)
	all.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "nodewhy\n\n/metrics\n%s\n%s (on loopback only)\n", healthPath, agentapi.ReportPath)
	})
	if s.configFile == "" {
		start(all, s.listener, "", log)
	} else {
		guarded, local := splitLocal(s.listener)
		start(all, guarded, s.configFile, log)
		start(content.localRoutes(), local, "", slog.New(slog.DiscardHandler))
	}
	return group.Wait()
}

func (c Content) localRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+healthPath, func(w http.ResponseWriter, _ *http.Request) {
		if err := c.Health(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	mux.HandleFunc("GET "+agentapi.ReportPath, onLoopback(func(w http.ResponseWriter, r *http.Request) {
		since := cmp.Or(r.URL.Query().Get(agentapi.SinceParameter), "0")
		period, err := time.ParseDuration(since)
		if err != nil || period < 0 {
			http.Error(w, agentapi.SinceParameter+" must be a duration, such as 12h", http.StatusBadRequest)
			return
		}
		_ = json.NewEncoder(w).Encode(c.Report(period)) // fails only when the client has disconnected
	}))
	mux.HandleFunc("GET "+agentapi.SnapshotPath, onLoopback(func(w http.ResponseWriter, _ *http.Request) {
		snapshot := c.Snapshot()
		if snapshot == nil {
			http.Error(w, "the agent is starting, and has no snapshot yet", http.StatusServiceUnavailable)
			return
		}
		_ = snapshotfile.Write(w, snapshot) // as above
	}))
	return mux
}

// onLoopback serves JSON that names pods, paths and errors, and so stays off the network.
func onLoopback(write http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !isLoopback(r.RemoteAddr) || isProxied(r) {
			http.Error(w, "the report is served on loopback only: run `kubectl nodewhy node NAME`, or `nodewhy status` on the node", http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		write(w, r)
	}
}

func isLoopback(peer string) bool {
	address, err := netip.ParseAddrPort(peer)
	return err == nil && address.Addr().IsLoopback()
}

// isProxied catches a reverse proxy on the node, such as kube-rbac-proxy, which connects from loopback for a remote client.
func isProxied(r *http.Request) bool {
	return r.Header.Get("X-Forwarded-For") != "" || r.Header.Get("Forwarded") != "" || r.Header.Get("Via") != ""
}
