package catalogupload

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

var secretData = sync.OnceValues(NewSecretData)

// serve runs a stand-in for the catalog with a generated certificate, and returns a client that trusts it.
func serve(t *testing.T, handler http.HandlerFunc) *Client {
	secret := testenv.Must(secretData())(t)
	pair := testenv.Must(tls.X509KeyPair(secret[corev1.TLSCertKey], secret[corev1.TLSPrivateKeyKey]))(t)
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return testenv.Must(NewClient(server.URL, secret[corev1.TLSCertKey], "token"))(t)
}

func TestEachCallSendsItsRequest(t *testing.T) {
	requests := make(chan string, 1)
	client := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- fmt.Sprintf("%s %s, %s: %s", r.Method, r.URL.Path, r.Header.Get("Authorization"), body)
	})
	expect := func(err error, want string) {
		t.Helper()
		testenv.Check(t, err)
		if got := <-requests; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	ctx := t.Context()
	expect(client.Ready(ctx), "GET /v1/ready, Bearer token: ")
	expect(client.Put(ctx, "sum", []byte("sbom")), "PUT /v1/sboms/sum, Bearer token: sbom")
	expect(client.PutRecord(ctx, "sum", strings.NewReader("record")), "PUT /v1/sboms/sum/record, Bearer token: record")
}

func TestARefusalIsToldFromAnOutage(t *testing.T) {
	client := serve(t, func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(path.Base(r.URL.Path))
		http.Error(w, "the cause"+strings.Repeat(".", 10*maxMessageSize), status)
	})
	tests := []struct {
		status                                     string
		wantHas, wantRefused, wantOutage, hasFails bool
	}{
		{status: "200", wantHas: true},
		{status: "404", wantRefused: true},
		{status: "403", wantRefused: true, hasFails: true},
		{status: "503", wantOutage: true, hasFails: true},
		{status: "507", wantOutage: true, hasFails: true},
	}
	for _, tt := range tests {
		if has, err := client.Has(t.Context(), tt.status); has != tt.wantHas || (err != nil) != tt.hasFails {
			t.Errorf("Has after %s: got %t and %v", tt.status, has, err)
		}
		err := client.Put(t.Context(), tt.status, nil)
		_, refused := errors.AsType[*RefusedError](err)
		if refused != tt.wantRefused || errors.Is(err, ErrUnavailable) != tt.wantOutage {
			t.Errorf("Put after %s: got %.80v", tt.status, err)
		}
		if err != nil && (!strings.Contains(err.Error(), "the cause") || len(err.Error()) > 2*maxMessageSize) {
			t.Errorf("Put after %s: got %q, want the start of the response", tt.status, err)
		}
	}
}

func TestTheTokenIsNotSentToAServerWithAnotherCertificate(t *testing.T) {
	url := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the server got a request") }).url
	other := testenv.Must(NewSecretData())(t)
	client := testenv.Must(NewClient(url, other[corev1.TLSCertKey], "token"))(t)
	if err := client.Put(t.Context(), "sum", nil); !errors.Is(err, ErrUnavailable) {
		t.Errorf("got %v, want ErrUnavailable", err)
	}
	if _, err := NewClient(url, []byte("not PEM"), "token"); err == nil {
		t.Error("a client was made without a certificate")
	}
}
