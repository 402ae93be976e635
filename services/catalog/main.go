// Command catalog indexes the stored SBOMs, and answers what runs a package.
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
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/ingest"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/web"
)

func main() {
	var (
		dir      string
		opener   sbomreader.Opener
		listen   web.Listeners
		maxSize  = resource.QuantityValue{Quantity: resource.MustParse("256Mi")}
		settings ingest.Settings
	)
	app.Program{
		Name:    "catalog",
		Summary: "The catalog indexes the stored SBOMs, and serves searches of them.",
		Flags: func(flags *pflag.FlagSet) {
			flags.StringVar(&dir, "data-dir", "/data", "the `directory` of the index, which is rebuilt if it is lost")
			flags.StringVar(&opener.PVCDir, "claims-dir", "/claims", "the `directory` below which claims are mounted, each under its name")
			flags.Var(app.JSON(&opener.Registries), "registries", "plainHTTP, as in the chart's registries")
			flags.Var(&maxSize, "max-sbom-size", "the largest SBOM to index")
			flags.DurationVar(&settings.VerifyEvery, "verify-every", 30*time.Second, "the least time between two checks that an SBOM is still in its store")
			flags.StringVar(&listen.Local, "listen", fmt.Sprint("127.0.0.1:", catalogapi.DefaultPort), "a loopback `address`, at which callers see everything")
			flags.StringVar(&listen.Exposed, "expose", "", "an `address` at which callers need a Kubernetes token, and see the scans that it may read")
			flags.StringVar(&listen.TLSDir, "tls-dir", "", "a `directory` with the tls.crt and tls.key of that address")
		},
		Cache: query.Cache,
		Setup: func(ctx context.Context, a *app.App) error {
			if settings.MaxSize = maxSize.Value(); settings.VerifyEvery < time.Second {
				return fmt.Errorf("--verify-every is %s: use 1s or more", settings.VerifyEvery)
			}
			opener.Secrets, opener.Namespace = a.Manager.GetAPIReader(), a.Namespace
			packages, err := index.Open(ctx, dir)
			if err != nil {
				return err
			}
			records := ingest.New(a.Manager.GetClient(), packages, opener, settings)
			catalog := &query.Catalog{Cache: a.Manager.GetCache(), Clock: clock.RealClock{}, Index: packages, Records: records}
			if !a.ClusterWide() {
				catalog.Namespaces = append(a.WatchNamespaces, a.Namespace)
			}
			return errors.Join(records.Setup(a), catalog.Watch(ctx, a.Manager.GetCache()), web.Setup(a, catalog, listen))
		},
	}.Main()
}
