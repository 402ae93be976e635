// Command catalog stores and indexes SBOMs, and serves searches for the workloads that run a package.
//
// An image reaches `kubectl sbom find` in these steps:
//
//  1. A Job sends the image's SBOM to package upload, and package sbomstore keeps it as a file, under its checksum.
//  2. The aggregator writes an ImageScan. Its spec lists the image's workloads, and its status.sbom holds the checksum.
//  3. Package ingest watches the ImageScans, and adds each SBOM's packages to package index. If the store lacks an
//     SBOM, ingest reads it from its PVC, bucket or repository. The database is behind package storage.
//  4. Package query looks up a search in the index, and joins the matches with the current ImageScans to get their
//     workloads. It also works out what could not be searched, which determines the verdict.
//  5. Package web serves the result as JSON (pkg/catalogapi), CSV or HTML, and the plugin prints it.
//
// Vulnerabilities take a similar way. Package matchserver hands each indexed SBOM to the matcher, package findings
// keeps the results, package query joins them with the workloads, and package announce publishes the changes.
//
// Package record keeps what ran, and when, in package history, and those images' packages and findings in package
// archive. Package query answers questions about the past from them.
package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/storage/sbomreader"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/clusterstate"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/history"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/ingest"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/record"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomstore"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage/sqlite"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/upload"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/web"
)

type options struct {
	dataDir        string
	maxSBOMSize    resource.QuantityValue
	verifyInterval time.Duration
	retention      string
	maxPeriods     int
	uploadAddress  string
	uploadSecret   string
	cache          cacheOptions
	opener         sbomreader.Opener
	listeners      web.Listeners
	matching       matchingOptions
}

func main() {
	opts := &options{maxSBOMSize: resource.QuantityValue{Quantity: resource.MustParse("256Mi")}}
	app.Program{
		Name:     "catalog",
		Summary:  "The catalog stores and indexes SBOMs, and serves searches of them.",
		Flags:    opts.addFlags,
		Validate: opts.matching.validate,
		Cache:    clusterstate.CacheOptions,
		Setup:    opts.setup,
	}.Main()
}

func (o *options) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.dataDir, "data-dir", "/data", "the `directory` of the SBOMs and the database")
	flags.StringVar(&o.retention, "retention", "400d", "how long to keep the history, and an SBOM that is not in use")
	flags.IntVar(&o.maxPeriods, "max-periods", 500_000,
		"the most periods that the history holds; each takes up to 1 KB of memory")
	flags.StringVar(&o.uploadAddress, "upload", "", "the `address` at which Jobs upload SBOMs; it is disabled by default")
	flags.StringVar(&o.uploadSecret, "upload-secret", "",
		"the `name` of the dispatcher's Secret, with the certificate and the signing key for --upload")
	flags.StringVar(&o.opener.PVCDir, "claims-dir", "/claims",
		"the `directory` below which PVCs are mounted, each under its name")
	flags.Var(app.JSON(&o.opener.Registries), "registries", "plainHTTP, as in the chart's registries")
	flags.Var(&o.maxSBOMSize, "max-sbom-size", "the largest SBOM to store and index")
	flags.DurationVar(&o.verifyInterval, "verify-every", 30*time.Second,
		"the minimum time between two checks that an SBOM is still in its output")
	flags.StringVar(&o.listeners.Local, "listen", fmt.Sprint("127.0.0.1:", catalogapi.DefaultPort),
		"a loopback `address` that needs no authentication, and shows every scan")
	flags.StringVar(&o.listeners.Exposed, "expose", "",
		"an `address` that needs a Kubernetes token, and shows only the scans that the token may read")
	flags.StringVar(&o.listeners.TLSDir, "tls-dir", "", "a `directory` with the tls.crt and tls.key for --expose")
	o.cache.addFlags(flags)
	o.matching.addFlags(flags)
}

func (o *options) settings() (ingest.Settings, error) {
	retention, err := schedule.ParseDuration(o.retention)
	switch {
	case err != nil:
		err = fmt.Errorf("--retention is %q: %w", o.retention, err)
	case retention < messages.EventRetention:
		err = fmt.Errorf("--retention is %s: use %.0fd or more, because events name SBOMs for that long",
			o.retention, messages.EventRetention.Hours()/24)
	case o.maxPeriods < 1:
		err = fmt.Errorf("--max-periods is %d: use 1 or more", o.maxPeriods)
	case o.verifyInterval < time.Second:
		err = fmt.Errorf("--verify-every is %s: use 1s or more", o.verifyInterval)
	case o.uploadAddress != "" && o.uploadSecret == "":
		err = errors.New("--upload needs --upload-secret")
	}
	return ingest.Settings{
		MaxSBOMSize:    min(o.maxSBOMSize.Value(), output.MaxSize),
		VerifyInterval: o.verifyInterval,
		Retention:      sbomstore.Retention{Recorded: retention, Unrecorded: messages.EventRetention},
	}, err
}

// openStore opens the data directory. The process ends if the database turns out to be damaged, and the next one
// rebuilds it.
func (o *options) openStore(ctx context.Context, a *app.App) (*sbomstore.Store, *sqlite.DB, error) {
	db, err := sqlite.Open(ctx, o.dataDir)
	if err != nil {
		return nil, nil, err
	}
	store, err := sbomstore.Open(ctx, db, filepath.Join(o.dataDir, "sboms"), clock.RealClock{})
	if errors.Is(err, storage.ErrDamaged) {
		if err := db.Close(); err != nil { // It sets the database aside.
			return nil, nil, err
		}
		return o.openStore(ctx, a)
	}

	a.OnExit(func() {
		if err := db.Close(); err != nil {
			a.Manager.GetLogger().Error(err, "Could not close the database")
		}
	})
	return store, db, errors.Join(err, a.Manager.Add(manager.RunnableFunc(db.Watch)))
}

func (o *options) serveUploads(a *app.App, store *sbomstore.Store, maxSBOMSize int64, matcher http.Handler) error {
	if o.uploadAddress == "" {
		return nil
	}
	volume, err := store.Files.Space()
	if err != nil {
		return fmt.Errorf("--data-dir: %w", err)
	}
	listener, err := net.Listen("tcp", o.uploadAddress)
	if err != nil {
		return fmt.Errorf("--upload: %w", err)
	}
	manifests, blobs := o.cache.open(o.dataDir, volume.Total, a.Manager.GetLogger())
	return a.Manager.Add(upload.NewServer(listener, upload.Options{
		Manifests:   manifests,
		Blobs:       blobs,
		Store:       store,
		Secrets:     a.Manager.GetAPIReader(),
		Secret:      client.ObjectKey{Namespace: a.Namespace, Name: o.uploadSecret},
		Clock:       clock.RealClock{},
		Log:         a.Manager.GetLogger(),
		MaxSBOMSize: maxSBOMSize,
		Matcher:     matcher,
	}))
}

func (o *options) setup(ctx context.Context, a *app.App) error {
	settings, err := o.settings()
	if err != nil {
		return err
	}
	store, db, err := o.openStore(ctx, a)
	if err != nil {
		return fmt.Errorf("--data-dir: %w", err)
	}
	routes, err := o.matching.open(a, store, filepath.Join(o.dataDir, "vulndb"))
	if err != nil {
		return fmt.Errorf("--data-dir: %w", err)
	}

	o.opener.Secrets = a.Manager.GetAPIReader()
	o.opener.Namespace = a.Namespace
	ingester := ingest.New(a.Manager.GetClient(), store, o.opener, settings)

	var namespaces []string
	if !a.ClusterWide() {
		namespaces = append(a.WatchNamespaces, a.Namespace)
	}
	cluster := clusterstate.New(a.Manager.GetCache(), namespaces)
	catalog := &query.Catalog{
		Cluster:   cluster,
		Clock:     clock.RealClock{},
		Index:     store.Index,
		Ingester:  ingester,
		Store:     store,
		Findings:  store.Findings,
		History:   store.History,
		Archive:   store.Archive,
		Namespace: a.Namespace,
	}
	limits := history.Limits{Retention: settings.Retention.Recorded, MaxPeriods: o.maxPeriods}

	return errors.Join(
		o.serveUploads(a, store, settings.MaxSBOMSize, routes.matcher),
		ingester.Setup(a),
		record.Setup(a, store, cluster.Generation, limits),
		cluster.Watch(ctx, a.Manager.GetCache()),
		web.Setup(a, catalog, web.Backups{Store: store, Ingester: ingester, Import: routes.importFile}, o.listeners),
		o.matching.announce(a, catalog, store, db),
	)
}
