// Command watcher finds the images that each NamespaceScan covers, and publishes them on the state stream.
//
// Package informers reads pods and workloads from the API server, authz decides which of them a scan may
// see, and scope turns them into images. Package watch holds the controller that runs these steps and
// publishes the result for the scheduler, the dispatcher and the aggregator. Package history records what runs
// for the catalog, and package managed maintains the default scan and the catalog's PVC.
package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/informers"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/managed"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/watch"
)

func main() {
	var settings watch.Settings
	var objects managed.Settings
	service.Program{
		Name:       "watcher",
		Summary:    "The watcher finds the images that each NamespaceScan covers.",
		Subscribes: []statemsg.Kind{statemsg.KindScan, statemsg.KindImage, statemsg.KindWorkloadSlice},
		Flags:      func(flags *pflag.FlagSet) { addFlags(flags, &settings, &objects) },
		Cache: func(config service.Config) map[client.Object]cache.ByObject {
			options := watch.Cache()
			objects.RestrictCache(options, config.Namespace)
			return options
		},
		Setup: func(ctx context.Context, svc *service.Service) error {
			return errors.Join(watch.Setup(ctx, svc, settings), objects.Setup(svc.App))
		},
	}.Main()
}

func addFlags(flags *pflag.FlagSet, settings *watch.Settings, objects *managed.Settings) {
	flags.StringVar(&settings.Scope.DefaultPlatform, "default-platform", "linux/amd64",
		"the platform of an image whose node is not known")
	flags.DurationVar(&settings.Scope.DigestWait, "digest-wait", 30*time.Second,
		"how long a pod has to report a digest before its tag is scanned")
	// The flag keeps the name --linger, because users' configurations may set it.
	flags.DurationVar(&settings.Scope.GracePeriod, "linger", 15*time.Minute,
		"how long an image stays published after its last pod has gone, so that the aggregator sees it")
	flags.Var(app.JSON(&settings.WorkloadMappings), "workload-mappings",
		"where custom kinds keep their containers, as in the chart's workloadMappings")
	flags.StringSliceVar((*[]string)(&settings.OwnerKeys), "owner-keys", informers.DefaultOwnerKeys,
		"the labels and annotations that name a workload's or a namespace's owner, in order of precedence")
	flags.Var(app.JSON(&settings.Tenancy), "tenancy",
		"tenancy settings as JSON: enabled, and the fallbackSecrets and identityAccount that a ScanGrant can allow")
	flags.BoolVar(&settings.History, "history", false, "record what runs, and when, for the catalog's history")
	flags.Var(app.JSON(&objects.DefaultScan), "default-scan",
		"the scan to maintain, as JSON: name, owner (a ServiceAccount) and spec; without a spec it is deleted")
	flags.Var(app.JSON(&objects.CatalogPVC), "catalog-pvc", "a PVC to recreate if it is deleted, as JSON")
}
