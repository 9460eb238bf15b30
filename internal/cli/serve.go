package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirmq/weir/core"
	"github.com/weirmq/weir/internal/admin"
	"github.com/weirmq/weir/internal/admin/api"
	"github.com/weirmq/weir/internal/config"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/observe"
)

func newServeCommand(bundled config.Bundled) *cobra.Command {
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the broker",
		Long: `Serve runs the broker. Without a configuration it listens on loopback only (MQTT
on 1883, WebSocket on 8084, admin on 8083), admits anyone on this machine and
stores in ./weir-data. With a cluster section it is one node of a cluster on
Kafka and Redis.

Flags override WEIR_ variables such as WEIR_LOG__LEVEL, which override the file.
SIGTERM or Ctrl-C stops it gracefully, and a second one at once. A change in the
file, or SIGHUP, reloads extensions, integrations and who may connect.`,
		Example: "  weir serve\n  weir serve --config weir.yaml --log-level debug",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %q; name a configuration file with --config", args[0])
			}
			return nil
		},
	}
	load := addConfigFlags(command, bundled)
	salvage := command.Flags().Bool("salvage", false, "start although the log is damaged, skipping and reporting what is lost")
	command.RunE = func(command *cobra.Command, _ []string) error {
		settings, err := load()
		if err != nil {
			return err
		}
		log, err := observe.NewLogger(command.ErrOrStderr(), settings.Log.Level, settings.Log.Format)
		if err != nil {
			return err
		}
		for _, warning := range settings.Warnings {
			log.Warn(warning)
		}
		ctx, hangups, release := watchSignals(command.Context(), log)
		defer release()
		return server{settings, load, *salvage, log, command.OutOrStdout(), hangups}.run(ctx)
	}
	return command
}

// server is one run of `weir serve`.
type server struct {
	settings *config.Config
	load     func() (*config.Config, error)
	salvage  bool
	log      *slog.Logger
	stdout   io.Writer
	hangups  <-chan struct{}
}

func (s server) run(ctx context.Context) error {
	metrics := observe.NewRegistry(buildVersion())
	a := s.settings.Admin
	web, err := admin.Start(admin.Config{Address: string(a.Address), CertFile: string(a.CertFile), KeyFile: string(a.KeyFile), Metrics: metrics, Log: s.log})
	if err != nil {
		return s.settings.Blame("admin.address", explainBind(err))
	}
	defer web.Close()
	defer context.AfterFunc(ctx, web.Drain)()

	options := s.settings.Options()
	options.Salvage, options.Logger = s.salvage, s.log
	if c := options.Cluster; c != nil {
		web.Await("joining the cluster")
		s.log.Info("joining the cluster", "cluster", c.Name, "node", c.NodeID)
	}
	broker, err := core.New(ctx, options)
	if err != nil {
		if ctx.Err() != nil {
			return nil // a signal has cut the start short
		}
		return explainBind(s.settings.Locate(err))
	}
	operated := control.Of(broker)
	defer observe.LogEvents(operated, s.log)()
	monitor := observe.StartMonitor(operated, buildVersion(), s.log)
	defer monitor.Stop()
	metrics.MustRegister(observe.Collector{Node: monitor})
	metrics.MustRegister(observe.ExtensionCollector{Extensions: operated})
	metrics.MustRegister(observe.IntegrationCollector{Integrations: operated})
	defer paceCollector(operated.Stats)()
	linkCode, console := inviteToConsole(web, s.stdout)
	tokenPlace := s.openAPI(web, api.Config{Broker: operated, Monitor: monitor, Listeners: boundListeners(options.Listeners, broker.Addr), LinkCode: linkCode})
	fmt.Fprint(s.stdout, banner(options, broker.Addr, web.URL(), tokenPlace, console))

	ctx, cancel := context.WithCancel(ctx)
	var reloading sync.WaitGroup
	defer reloading.Wait()
	defer cancel()
	reloading.Go(func() { s.reloadAlways(ctx, broker) })
	// The drain and the monitor's last save need the broker.
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	context.AfterFunc(ctx, func() {
		if c := s.settings.Cluster; c != nil {
			drainWithin(time.Duration(c.DrainTime), operated, s.log)
		}
		monitor.Stop()
		stop()
	})
	return broker.Run(serving)
}

// openAPI returns where its token is. A data folder that cannot hold one does not
// stop the broker: the API then takes only named tokens.
func (s server) openAPI(web *admin.Server, served api.Config) (tokenPlace string) {
	folder := string(s.settings.DataDir)
	token, tokenPlace, err := string(s.settings.Admin.Token), "admin.token", web.Announce(folder)
	if token == "" {
		tokenPlace = filepath.Join(folder, admin.TokenFile)
		var unmade error
		token, unmade = admin.LocalToken(folder)
		err = errors.Join(err, unmade)
	}
	if err != nil {
		s.log.Error("`weir ctl` will not find this broker or its token", "error", err)
	}
	served.Token, served.Version, served.Log = token, buildVersion(), s.log
	web.Attach(served)
	return tokenPlace
}
