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

const (
	// pluginIndex makes the runtime call this plugin last, so other plugins never see a credential.
	pluginIndex       = "99"
	reconnectInterval = 250 * time.Millisecond
)

// Serve handles the runtime's requests until ctx is done. It reconnects whenever the connection is lost.
func (p *Plugin) Serve(ctx context.Context, socket string) {
	// The NRI library logs through logrus, and not as JSON. It also returns every error that matters.
	logrus.SetOutput(io.Discard)

	var lastLogged string
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		err := p.serveConnection(ctx, socket)
		if err != nil && ctx.Err() == nil && err.Error() != lastLogged {
			lastLogged = err.Error()
			p.Log.Error(err, "Not connected to the runtime; check that NRI is enabled in it", "socket", socket)
		}
	}, reconnectInterval)
}

func (p *Plugin) serveConnection(ctx context.Context, socket string) error {
	connection, err := stub.New(p,
		stub.WithPluginName(mapping.PluginName),
		stub.WithPluginIdx(pluginIndex),
		stub.WithSocketPath(socket),
		stub.WithOnClose(func() {}),
	)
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

// Ready is the readiness check. It does not check Vault, because cached credentials can be served without Vault.
func (p *Plugin) Ready(*http.Request) error {
	if !p.connected.Load() {
		return errors.New("not connected to the runtime's NRI socket")
	}
	return nil
}
