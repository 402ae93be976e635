// Command watcher publishes each NamespaceScan, and the images in its scope.
package main

import (
	"context"
	"time"

	"github.com/spf13/pflag"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/permit"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/scope"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/watch"
)

func main() {
	var (
		settings scope.Settings
		mappings []podspec.Mapping
		tenancy  permit.Settings
	)
	service.Program{
		Name:       "watcher",
		Summary:    "The watcher finds the images that each NamespaceScan covers.",
		Subscribes: []statemsg.Kind{statemsg.KindScan, statemsg.KindImage, statemsg.KindWorkloadSlice},
		Flags: func(flags *pflag.FlagSet) {
			flags.StringVar(&settings.DefaultPlatform, "default-platform", "linux/amd64", "the platform of an image whose node is not known")
			flags.DurationVar(&settings.DigestWait, "digest-wait", 30*time.Second, "how long a pod has to report a digest before its tag is scanned")
			flags.DurationVar(&settings.Linger, "linger", 15*time.Minute, "how long an image whose pods have gone waits for the aggregator to record it")
			flags.Var(app.JSON(&mappings), "workload-mappings", "where custom kinds keep their containers, as in the chart's workloadMappings")
			flags.Var(app.JSON(&tenancy), "tenancy", "whether it is enabled, and the fallbackSecrets and identityAccount that grants can give")
		},
		Cache: watch.Cache,
		Setup: func(ctx context.Context, a *service.Service) error {
			return watch.Setup(ctx, a, settings, mappings, tenancy)
		},
	}.Main()
}
