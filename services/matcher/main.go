// Command matcher finds the vulnerabilities in the catalog's SBOMs, with Grype as a library.
//
//   - Package database gets and verifies each new vulnerability database.
//   - Package engine matches one SBOM against it.
//   - Package worker takes the SBOMs that lack a result from the catalog, and gives the findings back.
//
// The matcher keeps nothing that it cannot get again, and listens only for probes and metrics.
package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/healthz"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/process"
	"github.com/stocktake-k8s/stocktake/internal/vuln/dbarchive"
	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
	"github.com/stocktake-k8s/stocktake/services/matcher/internal/database"
	"github.com/stocktake-k8s/stocktake/services/matcher/internal/engine"
	"github.com/stocktake-k8s/stocktake/services/matcher/internal/worker"
)

const secretTimeout = 5 * time.Second

type options struct {
	namespace     string
	catalogURL    string
	catalogSecret string
	workers       int
	database      database.Options
}

func main() {
	o := &options{database: database.Options{EngineVersion: engine.Version()}}
	process.Program{
		Name:     "matcher",
		Summary:  "The matcher finds the vulnerabilities in the catalog's SBOMs.",
		Flags:    o.addFlags,
		Validate: o.validate,
		Run:      o.run,
	}.Main()
}

func (o *options) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.namespace, "namespace", "stocktake", "the release namespace")
	flags.StringVar(&o.catalogURL, "catalog-url", "", "the `URL` of the catalog's upload port (required)")
	flags.StringVar(&o.catalogSecret, "catalog-secret", "",
		"the `Secret` in which the dispatcher keeps the catalog's certificate and the matcher's token (required)")
	flags.IntVar(&o.workers, "workers", 2, "how many SBOMs to match at once")
	o.database.AddFlags(flags)
}

func (o *options) validate() error {
	return errors.Join(
		app.ValidateName("namespace", o.namespace),
		catalogupload.ValidateURL(o.catalogURL),
		app.ValidateName("catalog-secret", o.catalogSecret),
		o.database.Validate(),
	)
}

func (o *options) run(ctx context.Context, proc *process.Process) error {
	core, err := corev1client.NewForConfig(proc.Cluster)
	if err != nil {
		return err
	}
	client := matchapi.NewHTTPClient(o.secretReader(core))
	updater, err := database.New(o.database, dbarchive.NewClient(client, o.catalogURL))
	if err != nil {
		return err
	}
	w := worker.New(worker.Options{
		Catalog:        matchapi.Client{URL: o.catalogURL, HTTP: client},
		Open:           func(dir string) (worker.Engine, error) { return engine.Open(dir) },
		Split:          engine.Split,
		FragmentFormat: engine.FragmentFormat(),
		Status:         updater.Status,
		Concurrency:    o.workers,
		Log:            proc.Log,
	})
	defer w.Close()

	if err := process.Listen("metrics-address", proc.MetricsAddress, promhttp.Handler()); err != nil {
		return err
	}
	// An installation must not wait for a database, which may never come in an air gap. Answers say when there is none.
	proc.Health.Serve(map[string]healthz.Checker{"started": healthz.Ping})

	var heartbeat sync.WaitGroup
	defer heartbeat.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	heartbeat.Go(func() { w.RunHeartbeat(ctx) })
	return updater.Run(ctx, w.Use)
}

// secretReader uses the API, because a mounted Secret would keep the pod from starting until the dispatcher has run.
func (o *options) secretReader(core corev1client.SecretsGetter) matchapi.SecretReader {
	return func(ctx context.Context) (map[string][]byte, error) {
		ctx, cancel := context.WithTimeout(ctx, secretTimeout)
		defer cancel()
		secret, err := core.Secrets(o.namespace).Get(ctx, o.catalogSecret, metav1.GetOptions{})
		if err != nil {
			return nil, fmt.Errorf("reading the Secret %s, which the dispatcher creates: %w", o.catalogSecret, err)
		}
		return secret.Data, nil
	}
}
