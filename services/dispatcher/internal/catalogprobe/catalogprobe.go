// Package catalogprobe keeps the Secrets that the dispatcher shares with the catalog and the matcher, and finds out
// whether the catalog can store SBOMs. It probes in the background, so a catalog that does not answer delays no other
// Job.
package catalogprobe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"reflect"
	"strings"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
)

const (
	// timeout applies to the probe, and separately to reading the Secret.
	timeout        = 5 * time.Second
	interval       = 2 * time.Second
	maxCauseLength = 400
)

// State is the result of a probe. Exactly one field is set.
type State struct {
	// Catalog is how Jobs reach a catalog that is ready.
	Catalog *jobspec.Catalog
	// Problem is why a scan on the built-in store can start no Job.
	Problem *condition.Problem
}

var disabled = State{Problem: &condition.Problem{
	Reason: kusari.ReasonBuildFailed,
	Message: "This scan stores its SBOMs in the catalog, but the dispatcher's --catalog-url is empty, " +
		"because the catalog is disabled or the dispatcher runs outside the cluster. " +
		"Set the chart's catalog.enabled to true and use the chart's dispatcher, or set spec.output.",
}}

// Prober probes one catalog.
type Prober struct {
	url    string
	secret func(context.Context) (*jobspec.Catalog, error)
	// lastRead is what secret last returned. It stays in use while the API server is unreachable.
	lastRead *jobspec.Catalog
	matcher  matcherSecret
	state    atomic.Pointer[State]
	probed   chan struct{}
}

// New returns a Prober for the catalog at url. An empty url means that the catalog is disabled.
func New(url string, secret Secret) *Prober {
	return &Prober{url: url, secret: secret.read, matcher: matcherSecret{Secret: secret}, probed: make(chan struct{})}
}

// State returns the latest result. It waits only for the first probe, so that the first Jobs of a new leader also
// send their SBOMs to the catalog.
func (p *Prober) State(ctx context.Context) (*State, error) {
	select {
	case <-p.probed:
		return p.state.Load(), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Run probes until ctx ends, and calls changed each time that State starts to return another pointer.
func (p *Prober) Run(ctx context.Context, changed func()) {
	p.state.Store(p.probe(ctx))
	close(p.probed)

	for p.url != "" {
		p.matcher.keep(ctx, p.lastRead, time.Now())
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		state := p.probe(ctx)
		if ctx.Err() == nil && !reflect.DeepEqual(state, p.state.Load()) {
			log.FromContext(ctx).Info("The catalog's state changed", "problem", state.Problem)
			p.state.Store(state)
			changed()
		}
	}
}

func (p *Prober) probe(ctx context.Context) *State {
	if p.url == "" {
		return &disabled
	}
	catalog, err := p.secret(ctx)
	if err == nil {
		catalog.URL = p.url
		p.lastRead = catalog
	} else if p.lastRead == nil || errors.Is(err, errInvalidSecret) {
		return unavailable(err.Error())
	}

	if err := ready(ctx, p.lastRead); err != nil {
		return unavailable(stableCause(err))
	}
	return &State{Catalog: p.lastRead}
}

func ready(ctx context.Context, catalog *jobspec.Catalog) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	client, err := catalogupload.NewClient(catalog.URL, catalog.Certificate, "")
	if err != nil {
		return err
	}
	return client.Ready(ctx)
}

func unavailable(cause string) *State {
	cause = strings.TrimRight(redact.Text(cause, maxCauseLength), ".")
	message := fmt.Sprintf("Jobs wait until the catalog can store SBOMs: %s.", cause)
	return &State{Problem: &condition.Problem{Reason: kusari.ReasonScanning, Message: message}}
}

// stableCause leaves out the ports in a network error, which would change the scan's status with every probe.
func stableCause(err error) string {
	_, isNetworkError := errors.AsType[net.Error](err)
	if isNetworkError || errors.Is(err, io.EOF) {
		return "it does not answer; check that its pod is running, and that its PVC is bound"
	}
	return strings.TrimPrefix(err.Error(), catalogupload.ErrUnavailable.Error()+": ")
}
