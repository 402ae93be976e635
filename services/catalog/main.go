// Command catalog indexes the stored SBOMs, and serves searches for the workloads that run a package.
//
// An image reaches `kubectl sbom find` in these steps:
//
//  1. The aggregator writes an ImageScan. Its spec lists the image's workloads, and its status.sbom holds the location
//     and the checksum of the stored SBOM.
//  2. Package ingest watches the ImageScans, reads each SBOM from its PVC, bucket or repository, and parses it.
//  3. Package index stores the SBOM's packages in SQLite, under its checksum.
//  4. Package query looks up a search in the index, and joins the matches with the current ImageScans to get their
//     workloads. It also works out what could not be searched, which determines the verdict.
//  5. Package web serves the result as JSON (pkg/catalogapi), CSV or HTML, and the plugin prints it.
package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/clock"

	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/storage/sbomreader"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/clusterstate"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/ingest"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/web"
)

type options struct {
	dataDir        string
	maxSBOMSize    resource.QuantityValue
	verifyInterval time.Duration
	opener         sbomreader.Opener
	listeners      web.Listeners
}

func main() {
	opts := &options{maxSBOMSize: resource.QuantityValue{Quantity: resource.MustParse("256Mi")}}
	app.Program{
		Name:    "catalog",
		Summary: "The catalog indexes the stored SBOMs, and serves searches of them.",
		Flags:   opts.addFlags,
		Cache:   clusterstate.CacheOptions,
		Setup:   opts.setup,
	}.Main()
}

func (o *options) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.dataDir, "data-dir", "/data", "the `directory` of the index, which is rebuilt if it is lost")
	flags.StringVar(&o.opener.PVCDir, "claims-dir", "/claims",
		"the `directory` below which PVCs are mounted, each under its name")
	flags.Var(app.JSON(&o.opener.Registries), "registries", "plainHTTP, as in the chart's registries")
	flags.Var(&o.maxSBOMSize, "max-sbom-size", "the largest SBOM to index")
	flags.DurationVar(&o.verifyInterval, "verify-every", 30*time.Second,
		"the minimum time between two checks that an SBOM is still in its output")
	flags.StringVar(&o.listeners.Local, "listen", fmt.Sprint("127.0.0.1:", catalogapi.DefaultPort),
		"a loopback `address` that needs no authentication, and shows every scan")
	flags.StringVar(&o.listeners.Exposed, "expose", "",
		"an `address` that needs a Kubernetes token, and shows only the scans that the token may read")
	flags.StringVar(&o.listeners.TLSDir, "tls-dir", "", "a `directory` with the tls.crt and tls.key for --expose")
}

func (o *options) setup(ctx context.Context, a *app.App) error {
	if o.verifyInterval < time.Second {
		return fmt.Errorf("--verify-every is %s: use 1s or more", o.verifyInterval)
	}
	packages, err := index.Open(ctx, o.dataDir)
	if err != nil {
		return err
	}

	o.opener.Secrets = a.Manager.GetAPIReader()
	o.opener.Namespace = a.Namespace
	settings := ingest.Settings{MaxSBOMSize: o.maxSBOMSize.Value(), VerifyInterval: o.verifyInterval}
	ingester := ingest.New(a.Manager.GetClient(), packages, o.opener, settings)

	var namespaces []string
	if !a.ClusterWide() {
		namespaces = append(a.WatchNamespaces, a.Namespace)
	}
	cluster := clusterstate.New(a.Manager.GetCache(), namespaces)
	catalog := &query.Catalog{Cluster: cluster, Clock: clock.RealClock{}, Index: packages, Ingester: ingester}

	return errors.Join(
		ingester.Setup(a),
		cluster.Watch(ctx, a.Manager.GetCache()),
		web.Setup(a, catalog, o.listeners),
	)
}
