package agent

import (
	"context"
	"log/slog"
	"maps"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/nodewhy/nodewhy/agent/internal/apiclient"
	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/agent/internal/gather/apiserver"
	"github.com/nodewhy/nodewhy/agent/internal/guard"
	"github.com/nodewhy/nodewhy/agent/internal/history"
	"github.com/nodewhy/nodewhy/agent/internal/monitor"
	"github.com/nodewhy/nodewhy/agent/internal/monitor/watch"
	"github.com/nodewhy/nodewhy/agent/internal/report/conditions"
	"github.com/nodewhy/nodewhy/agent/internal/report/metrics"
	"github.com/nodewhy/nodewhy/agent/internal/report/web"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/internal/buildinfo"
	"github.com/nodewhy/nodewhy/internal/config"
)

// Run runs the agent until the context ends, or a signal stops it.
func Run(ctx context.Context, flags RunOptions, log *slog.Logger) error {
	config, err := config.Load(flags.ConfigFile)
	if err != nil {
		return err
	}
	env, err := newEnv(flags.Rootfs, flags.NodeName)
	if err != nil {
		return err
	}
	env.Live = true
	env.API, err = apiclient.Load(flags.Kubeconfig, flags.APIServer)
	if err != nil {
		return err
	}
	if usesService := env.API != nil && flags.Kubeconfig == "" && flags.APIServer == ""; usesService {
		env.FollowKubelet = apiserver.AddFailover(env.API, apiclient.ServiceAccountCA, env.Root).Follow
	}
	guard.ReduceWakeups()
	guard.ReserveThreads()
	bugs := guard.New(log)
	recorder := history.New(history.OnHost(env.Root, flags.History), buildinfo.Version(), log)
	options := monitor.Options{NodeName: flags.NodeName, Watcher: watch.New(env.Root, log), Log: log, Guard: bugs, History: recorder}
	options.Setup, err = setupFor(nil, config, env)
	if err != nil {
		return err
	}
	if config.HasOverrides() {
		options.Fit = fitter(config, env, log)
	}
	mon, err := monitor.New(options)
	if err != nil {
		return err
	}
	tasks := []func(context.Context){mon.Run, func(ctx context.Context) { notifySystemd(ctx, mon.Health) }}
	// After a stall, the Node may be NotReady for only a few more seconds.
	tasks = append(tasks, func(ctx context.Context) { recorder.Run(ctx, bugs, mon.ReadAgain) })
	writes := flags.Conditions && env.API != nil
	if writes {
		write := func(ctx context.Context) { conditions.NewWriter(env.API, mon, log).Run(ctx) }
		tasks = append(tasks, func(ctx context.Context) { bugs.Keep(ctx, "condition writer", write, func(error) {}) })
	}
	server, err := web.Listen(ctx, flags.ListenAddress, flags.WebConfigFile)
	if err != nil {
		return err
	}
	log.Info("started", "version", buildinfo.Version(), "address", server.Addr().String(), "conditions", writes)

	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	for _, task := range tasks {
		running.Go(func() { task(ctx) })
	}
	return server.Serve(ctx, web.Content{
		Metrics:  metrics.Handler(mon.State, buildinfo.Version(), bugs),
		Health:   mon.Health,
		Report:   func(period time.Duration) any { return withHistory(mon.State(), recorder, period) },
		Snapshot: mon.FreshSnapshot,
	}, log)
}

// withHistory returns nil before the first sweep has ended.
func withHistory(state *monitor.State, recorder *history.Recorder, period time.Duration) *finding.AgentReport {
	if state == nil {
		return nil
	}
	return new(recorder.AddTo(state.AgentReport, period))
}

// setupFor applies the config's overrides for a Node's labels, which are nil until they are known.
func setupFor(labels map[string]string, file config.Config, env gather.Env) (monitor.Setup, error) {
	fitted, err := file.For(labels)
	if err != nil {
		return monitor.Setup{}, err
	}
	return monitor.Setup{
		Sources: allSources(env, fitted), Evaluate: fitted.Evaluate, Catalogue: fitted.Catalogue, Interval: fitted.SweepInterval, Labels: labels,
	}, nil
}

// fitter returns a monitor's Fit, which applies the overrides again when a label that they select by changes.
func fitter(file config.Config, env gather.Env, log *slog.Logger) func(map[string]string) (monitor.Setup, bool) {
	var last map[string]string
	return func(all map[string]string) (monitor.Setup, bool) {
		labels := file.Selecting(all)
		if last != nil && maps.Equal(labels, last) {
			return monitor.Setup{}, false
		}
		last = labels
		setup, err := setupFor(labels, file, env)
		if err != nil {
			log.Error("could not apply the config file's overrides", "error", err)
		}
		return setup, err == nil
	}
}

// notifySystemd reports readiness, and feeds the watchdog while the agent is
// healthy. Outside a unit it does nothing, so its errors don't matter.
func notifySystemd(ctx context.Context, health func() error) {
	_, _ = daemon.SdNotify(false, daemon.SdNotifyReady)
	timeout, _ := daemon.SdWatchdogEnabled(false)
	if timeout == 0 {
		return
	}
	ticker := time.NewTicker(timeout / 3)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if health() == nil {
				_, _ = daemon.SdNotify(false, daemon.SdNotifyWatchdog)
			}
		}
	}
}
