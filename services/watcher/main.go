// Command watcher publishes each NamespaceScan, and the images in its scope.
package main

import (
	"context"
	"time"

	"github.com/spf13/pflag"

	"github.com/stocktake-k8s/stocktake/internal/app"
	"github.com/stocktake-k8s/stocktake/internal/podpath"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/scope"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/watch"
)

func main() {
	var (
		settings scope.Settings
		mappings []podpath.Mapping
	)
	app.Service{
		Name:    "watcher",
		Summary: "The watcher finds the images that each NamespaceScan covers.",
		Follows: []messages.Kind{messages.KindScan, messages.KindImage},
		Flags: func(flags *pflag.FlagSet) {
			flags.StringVar(&settings.DefaultPlatform, "default-platform", "linux/amd64", "the platform of an image whose node is not known")
			flags.DurationVar(&settings.DigestWait, "digest-wait", 30*time.Second, "how long a pod has to report a digest before its tag is scanned")
			flags.Var(app.JSON(&mappings), "workload-mappings", "where custom kinds keep their containers, as in the chart's workloadMappings")
		},
		Cache: watch.Cache,
		Setup: func(ctx context.Context, a *app.App) error { return watch.Setup(ctx, a, settings, mappings) },
	}.Main()
}
