package catalogprobe

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
)

func TestADisabledCatalogNamesTheValueToSet(t *testing.T) {
	prober := New("", Secret{})
	prober.Run(t.Context(), nil)
	problem := testenv.Must(prober.State(t.Context()))(t).Problem
	if problem.Reason != kusari.ReasonBuildFailed || !strings.Contains(problem.Message, "catalog.enabled") {
		t.Errorf("the problem is %+v", problem)
	}
}

func TestAProbeSaysWhyTheCatalogIsUnavailable(t *testing.T) {
	data := testenv.Must(catalogupload.NewSecretData())(t)
	// The server stands in for a catalog whose disk fills up.
	var full atomic.Bool
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if full.Load() {
			http.Error(w, "its disk is full", http.StatusInsufficientStorage)
		}
	}))
	pair := testenv.Must(tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey]))(t)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.StartTLS()
	defer server.Close()

	var readErr error
	prober := Prober{url: server.URL, secret: func(context.Context) (*jobspec.Catalog, error) {
		return &jobspec.Catalog{Certificate: data[corev1.TLSCertKey]}, readErr
	}}
	for _, step := range []struct {
		change func()
		want   string
	}{
		{change: func() {}},
		{change: func() { readErr = errors.New("the API server is down") }},
		{change: func() { full.Store(true) }, want: "SBOMs: its disk is full."},
		{change: server.Close, want: "it does not answer"},
		{change: func() { readErr = errInvalidSecret }, want: "delete it"},
	} {
		step.change()
		state := prober.probe(t.Context())
		ready := state.Catalog != nil
		if ready != (step.want == "") || (!ready && !strings.Contains(state.Problem.Message, step.want)) {
			t.Errorf("the problem is %+v, want %q", state.Problem, step.want)
		}
	}
}
