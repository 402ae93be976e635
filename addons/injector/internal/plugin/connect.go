package plugin

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/containerd/nri/pkg/stub"
	"github.com/sirupsen/logrus"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/mapping"
)

// index puts the plugin after others, which then never see a credential.
const index = "99"

// Serve answers the runtime until ctx ends, and connects again whenever that restarts.
func (p *Plugin) Serve(ctx context.Context, socket string) {
	logrus.SetOutput(io.Discard) // NRI's own log is not JSON, and what matters in it is returned
	var reported string
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := p.serveOnce(ctx, socket); err != nil && ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			p.Log.Error(err, "Not connected to the runtime; check that NRI is enabled in it", "socket", socket)
		}
	}, 250*time.Millisecond)
}

func (p *Plugin) serveOnce(ctx context.Context, socket string) error {
	connection, err := stub.New(p, stub.WithPluginName(mapping.PluginName), stub.WithPluginIdx(index), stub.WithSocketPath(socket), stub.WithOnClose(func() {}))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := connection.Start(ctx); err != nil {
		return err
	}
	p.Log.Info("Connected to the runtime")
	p.connected.Store(true)
	defer p.connected.Store(false)
	context.AfterFunc(ctx, connection.Stop)
	connection.Wait()
	return errors.New("the connection was closed")
}

// Ready is the check of /readyz. Vault is no part of it, since the cache serves without.
func (p *Plugin) Ready(*http.Request) error {
	if !p.connected.Load() {
		return errors.New("not connected to the runtime's NRI socket")
	}
	return nil
}
