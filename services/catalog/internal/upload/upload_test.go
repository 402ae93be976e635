package upload

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/jobcache"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomstore"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage/sqlite"
)

const maxSize = 1 << 20

// fixture is a server with a real store. controller-runtime's fake client stands in for the API server.
type fixture struct {
	address, dir string
	store        *sbomstore.Store
	secrets      client.Client
	secret       *corev1.Secret
	clock        *clocktesting.FakePassiveClock
	routes       matcherRoutes
	server       *http.Server
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	db := testenv.Must(sqlite.Open(t.Context(), t.TempDir()))(t)
	listener := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	f := &fixture{
		address: listener.Addr().String(),
		dir:     t.TempDir(),
		secret:  newSecret(t),
		clock:   clocktesting.NewFakePassiveClock(time.Now()),
		routes:  matcherRoutes{polling: make(chan struct{})},
	}
	f.secrets = fake.NewClientBuilder().WithObjects(f.secret).Build()
	f.store = testenv.Must(sbomstore.Open(t.Context(), db, f.dir, f.clock))(t)
	server := NewServer(listener, Options{
		Store:       f.store,
		Secrets:     f.secrets,
		Secret:      client.ObjectKeyFromObject(f.secret),
		Clock:       f.clock,
		Log:         logr.Discard(),
		MaxSBOMSize: maxSize,
		Matcher:     f.routes,
		Manifests:   testenv.Must(jobcache.Open(t.TempDir(), maxSize))(t),
		Blobs:       testenv.Must(jobcache.Open(t.TempDir(), maxSize))(t),
	})
	f.server = server.Server
	go func() { _ = server.Server.Serve(server.Listener) }()
	t.Cleanup(func() { testenv.Check(t, errors.Join(server.Server.Close(), db.Close())) })
	return f
}

func newSecret(t *testing.T) *corev1.Secret {
	t.Helper()
	data := testenv.Must(catalogupload.NewSecretData())(t)
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "stocktake", Name: "upload"}, Data: data}
}

func (f *fixture) token(t *testing.T, grant catalogupload.Grant, lifetime time.Duration) string {
	t.Helper()
	grant.Format = kusari.FormatCycloneDX
	return testenv.Must(catalogupload.Sign(grant, f.secret.Data[catalogupload.SigningKey], time.Now().Add(lifetime)))(t)
}

func (f *fixture) clientWith(t *testing.T, token string) *catalogupload.Client {
	t.Helper()
	return testenv.Must(catalogupload.NewClient("https://"+f.address, f.secret.Data[corev1.TLSCertKey], token))(t)
}

func (f *fixture) job(t *testing.T, grant catalogupload.Grant) *catalogupload.Client {
	t.Helper()
	return f.clientWith(t, f.token(t, grant, time.Hour))
}

func (f *fixture) expectFiles(t *testing.T, want int) {
	t.Helper()
	if files := testenv.Must(os.ReadDir(f.dir))(t); len(files) != want {
		t.Errorf("the store has the files %v, want %d", files, want)
	}
}

func newSBOM(name string) (checksum string, content []byte) {
	const text = `{"bomFormat":"CycloneDX","specVersion":"1.6","components":[{"type":"library","name":%q}]}`
	content = fmt.Appendf(nil, text, name)
	return output.Checksum(content), content
}

func newRecord(distro string) io.Reader {
	const text = `{"artifacts":[],"distro":{"id":%q},"descriptor":{"name":"syft"},"schema":{"version":"16.0.0"}}`
	return strings.NewReader(fmt.Sprintf(text, distro))
}

func expectRefusal(t *testing.T, err error, status int, cause string) {
	t.Helper()
	refused, ok := errors.AsType[*catalogupload.RefusedError](err)
	if !ok || refused.Status != status || !strings.Contains(refused.Message, cause) {
		t.Errorf("got %v, want a refusal with the status %d and %q", err, status, cause)
	}
}

func TestABadUploadIsRefusedAndLeavesNothing(t *testing.T) {
	f := newFixture(t)
	checksum, content := newSBOM("a")
	tests := []struct {
		name, checksum, content string
		wantStatus              int
		wantCause               string
	}{
		{name: "empty", wantStatus: 400, wantCause: "empty"},
		{name: "not JSON", content: "hello", wantStatus: 400, wantCause: "not cyclonedx-json"},
		{name: "half an SBOM", content: string(content[:60]), wantStatus: 400, wantCause: "not cyclonedx-json"},
		{name: "another format", content: `{"spdxVersion":"SPDX-2.3"}`, wantStatus: 400, wantCause: "not cyclonedx-json"},
		{name: "changed", checksum: checksum, content: string(content) + " ", wantStatus: 400, wantCause: "checksum"},
		{name: "a path", checksum: "..%2Fa", content: string(content), wantStatus: 400, wantCause: "not a SHA-256"},
		{name: "too large", content: strings.Repeat(" ", 32*maxSize), wantStatus: 413, wantCause: "catalog.maxSBOMSize"},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			if tc.checksum == "" {
				tc.checksum = output.Checksum([]byte(tc.content))
			}
			err := f.job(t, catalogupload.Grant{}).Put(t.Context(), tc.checksum, []byte(tc.content))
			expectRefusal(t, err, tc.wantStatus, tc.wantCause)
			f.expectFiles(t, 0)
		})
	}
}

func TestAnUploadThatIsCutShortLeavesNothing(t *testing.T) {
	f := newFixture(t)
	checksum, content := newSBOM("a")
	conn := testenv.Must(tls.Dial("tcp", f.address, &tls.Config{InsecureSkipVerify: true}))(t)
	defer conn.Close()
	const request = "PUT /v1/sboms/%s HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer %s\r\nContent-Length: 999\r\n\r\n%s"
	testenv.Must(fmt.Fprintf(conn, request, checksum, f.token(t, catalogupload.Grant{}, time.Hour), content))(t)
	testenv.Check(t, conn.CloseWrite())

	if response, _ := io.ReadAll(conn); !strings.Contains(string(response), "cut short") {
		t.Errorf("got the response %q, want it to say that the upload was cut short", response)
	}
	f.expectFiles(t, 0)
}

func TestATokenStoresOnlyItsOwnResult(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	checksum, content := newSBOM("previous")
	other, otherContent := newSBOM("other")

	expired := f.token(t, catalogupload.Grant{}, -time.Minute)
	for _, token := range []string{"", expired, newFixture(t).token(t, catalogupload.Grant{}, time.Hour)} {
		expectRefusal(t, f.clientWith(t, token).Put(ctx, checksum, content), http.StatusUnauthorized, "token")
	}

	check := f.job(t, catalogupload.Grant{Previous: checksum, Check: true})
	hadBefore := testenv.Must(check.Has(ctx, checksum))(t)
	testenv.Check(t, check.Put(ctx, checksum, content))
	if hadBefore || !testenv.Must(check.Has(ctx, checksum))(t) {
		t.Error("Has must be false before the upload, and true after it")
	}
	expectRefusal(t, check.Put(ctx, other, otherContent), http.StatusForbidden, "a check")
	expectRefusal(t, check.PutRecord(ctx, checksum, newRecord("a")), http.StatusForbidden, "record")

	job := f.job(t, catalogupload.Grant{})
	_, err := job.Has(ctx, checksum)
	expectRefusal(t, err, http.StatusForbidden, "")
	expectRefusal(t, job.PutRecord(ctx, checksum, newRecord("a")), http.StatusForbidden, "record")
	for i := range 2 * sbomstore.MaxUploadsPerToken {
		checksum, content := newSBOM(fmt.Sprint(i % sbomstore.MaxUploadsPerToken)) // A repeat does not count.
		testenv.Check(t, job.Put(ctx, checksum, content))
	}
	expectRefusal(t, job.Put(ctx, other, otherContent), http.StatusForbidden, "at most")
	f.expectFiles(t, 1+sbomstore.MaxUploadsPerToken)
}

func TestTheFirstRecordOfAnSBOMReachesTheIndexAndStays(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	checksum, content := newSBOM("a")
	job := f.job(t, catalogupload.Grant{})
	testenv.Check(t, job.Put(ctx, checksum, content))
	testenv.Check(t, f.store.IndexFile(ctx, testenv.Must(f.store.Verify(checksum))(t)))

	expectRefusal(t, job.PutRecord(ctx, checksum, strings.NewReader("[")), http.StatusBadRequest, "not a scan record")
	tooLarge := newRecord(strings.Repeat("a", maxSize))
	expectRefusal(t, job.PutRecord(ctx, checksum, tooLarge), http.StatusRequestEntityTooLarge, "catalog.maxSBOMSize")
	testenv.Check(t, job.PutRecord(ctx, checksum, newRecord("first")))
	testenv.Check(t, f.job(t, catalogupload.Grant{Previous: checksum}).PutRecord(ctx, checksum, newRecord("second")))
	if document, _ := f.store.Index.Document(checksum); document.Distro == nil || document.Distro.ID != "first" {
		t.Errorf("got the distribution %+v, want that of the first record", document.Distro)
	}
	f.expectFiles(t, 2)
}

func TestAFullDiskMakesTheCatalogUnavailableAndHarmsNothing(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	checksum, content := newSBOM("a")
	job := f.job(t, catalogupload.Grant{})
	testenv.Check(t, job.Ready(ctx))
	testenv.Check(t, job.Put(ctx, checksum, content))

	// This stands in for a volume on which only the database's reserve is free.
	f.store.Files.Space = func() (sbomfile.Space, error) { return sbomfile.Space{Free: 100 << 20, Total: 1000 << 20}, nil }
	other, otherContent := newSBOM("b")
	for _, err := range []error{job.Ready(ctx), job.Put(ctx, other, otherContent)} {
		if !errors.Is(err, catalogupload.ErrUnavailable) || !strings.Contains(err.Error(), "disk is full") {
			t.Errorf("got %v, want an outage with its reason", err)
		}
	}
	testenv.Must(f.store.Verify(checksum))(t)
	f.expectFiles(t, 1)
}

func TestTheSecretMayBeDeletedAndReplaced(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	testenv.Check(t, f.clientWith(t, "").Ready(ctx))

	testenv.Check(t, f.secrets.Delete(ctx, f.secret))
	f.clock.SetTime(f.clock.Now().Add(secretTTL))
	if err := f.clientWith(t, "").Ready(ctx); !errors.Is(err, catalogupload.ErrUnavailable) {
		t.Errorf("got %v without a Secret, want ErrUnavailable", err)
	}

	f.secret = newSecret(t)
	testenv.Check(t, f.secrets.Create(ctx, f.secret))
	f.clock.SetTime(f.clock.Now().Add(failureTTL))
	checksum, content := newSBOM("a")
	testenv.Check(t, f.job(t, catalogupload.Grant{}).Put(ctx, checksum, content))
}
