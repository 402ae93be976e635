package main

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/utils/clock"

	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/natsconn"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/announce"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/findings"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/matchserver"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomstore"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage/sqlite"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/vulndb"
)

// matchingOptions holds the flags that concern vulnerabilities.
type matchingOptions struct {
	enabled     bool
	maxAgeText  string
	clusterName string
	nats        natsconn.Options

	// maxAge is set by validate.
	maxAge time.Duration
}

func (o *matchingOptions) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.enabled, "matcher", false, "serve a matcher at --upload, and answer from its findings")
	flags.StringVar(&o.maxAgeText, "max-database-age", "5d",
		"the age at which a vulnerability database can no longer rule an advisory out")
	flags.StringVar(&o.clusterName, "cluster-name", "default", "the name of this cluster in events")
	o.nats.RegisterOptional(flags)
}

func (o *matchingOptions) validate() (err error) {
	o.maxAge, err = schedule.ParseDuration(o.maxAgeText)
	if err != nil {
		err = fmt.Errorf("--max-database-age is %q: %w", o.maxAgeText, err)
	} else if o.maxAge <= 0 {
		err = fmt.Errorf("--max-database-age is %s: use a value above zero", o.maxAgeText)
	}
	return errors.Join(err,
		app.ValidateName("cluster-name", o.clusterName), app.ValidateName("nats-prefix", o.nats.Prefix))
}

type matchingRoutes struct {
	// matcher is nil if the matcher is turned off.
	matcher    http.Handler
	importFile http.Handler
}

// open configures the findings, and opens the directory of the matcher's database archive.
func (o *matchingOptions) open(a *app.App, store *sbomstore.Store, dir string) (matchingRoutes, error) {
	store.Findings.Configure(findings.Options{Disabled: !o.enabled, MaxAge: o.maxAge})
	if !o.enabled {
		return matchingRoutes{importFile: vulndb.TurnedOff()}, nil
	}
	archives, err := vulndb.Open(dir)
	if err != nil {
		return matchingRoutes{}, err
	}
	matcher := matchserver.New(matchserver.Options{
		Findings: store.Findings,
		Archive:  store.Archive,
		Files:    store.Files,
		Archives: archives.MatcherHandler(),
		Clock:    clock.RealClock{},
		Log:      a.Manager.GetLogger(),
	})
	return matchingRoutes{matcher: matcher, importFile: archives.ImportHandler()}, nil
}

func (o *matchingOptions) announce(a *app.App, catalog *query.Catalog, store *sbomstore.Store, db *sqlite.DB) error {
	return announce.Setup(a, announce.Options{
		Catalog:  catalog,
		Findings: store.Findings,
		DB:       db,
		NATS:     o.nats,
		Cluster:  o.clusterName,
	})
}
