package upload

import (
	"context"
	"errors"
	"io"
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
)

// matcherRoutes stands in for package matchserver. It holds a request for work until that is cancelled.
type matcherRoutes struct{ polling chan struct{} }

func (m matcherRoutes) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	if r.URL.Path == matchapi.WorkPath {
		close(m.polling)
		<-r.Context().Done()
	}
	_, _ = io.WriteString(w, "{}")
}

func (f *fixture) matcherSecret(context.Context) (map[string][]byte, error) {
	return matchapi.SecretData(f.secret.Data[corev1.TLSCertKey], f.secret.Data[catalogupload.SigningKey]), nil
}

func (f *fixture) matcher(readSecret matchapi.SecretReader) matchapi.Client {
	return matchapi.Client{URL: "https://" + f.address, HTTP: matchapi.NewHTTPClient(readSecret)}
}

func TestTheMatchersTokenAndAJobsAllowOnlyTheirOwnRoutes(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	checksum, content := newSBOM("a")
	testenv.Must(f.matcher(f.matcherSecret).Document(ctx, checksum))(t)

	matcherToken := string(testenv.Must(f.matcherSecret(ctx))(t)[catalogupload.TokenKey])
	expectRefusal(t, f.clientWith(t, matcherToken).Put(ctx, checksum, content), http.StatusUnauthorized, "token")

	for _, token := range []string{"", f.token(t, catalogupload.Grant{Previous: checksum}, time.Hour)} {
		other := f.matcher(func(ctx context.Context) (map[string][]byte, error) {
			secret, err := f.matcherSecret(ctx)
			secret[catalogupload.TokenKey] = []byte(token)
			return secret, err
		})
		_, err := other.Document(ctx, checksum)
		expectRefusal(t, err, http.StatusUnauthorized, "not the matcher's")
		expectRefusal(t, other.PutResults(ctx, "db", nil), http.StatusUnauthorized, "not the matcher's")
	}
}

func TestTheMatcherFollowsAReplacedSecret(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	readErr := errors.New("the API server is down")
	client := f.matcher(func(ctx context.Context) (map[string][]byte, error) {
		secret, _ := f.matcherSecret(ctx)
		return secret, readErr
	})
	report := func() error {
		_, err := client.ReportStatus(ctx, vuln.Status{})
		return err
	}
	if err := report(); !errors.Is(err, readErr) {
		t.Errorf("got %v before the Secret was ever read, want the cause", err)
	}
	readErr = nil
	testenv.Check(t, report())

	testenv.Check(t, f.secrets.Delete(ctx, f.secret))
	f.secret = newSecret(t)
	testenv.Check(t, f.secrets.Create(ctx, f.secret))
	f.clock.SetTime(f.clock.Now().Add(secretTTL))
	if report() == nil {
		t.Error("the old token is still valid")
	}
	testenv.Check(t, report())
}

func TestALongPollDoesNotHoldUpAShutdown(t *testing.T) {
	f := newFixture(t)
	go func() { _, _ = f.matcher(f.matcherSecret).NextWork(t.Context(), matchapi.WorkRequest{}) }()
	<-f.routes.polling

	// The deadline comes before the client's own.
	ctx, cancel := context.WithTimeout(t.Context(), matchapi.MaxWait)
	defer cancel()
	testenv.Check(t, f.server.Shutdown(ctx))
}
