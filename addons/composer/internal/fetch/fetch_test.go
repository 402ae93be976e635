package fetch

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/composertest"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

const (
	namespace = "platform"
	username  = "me"
	password  = "a,b:c"
)

// secretReader holds one Secret, which is named "credentials".
type secretReader struct{ client.Reader }

func (secretReader) Get(_ context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	if key != (client.ObjectKey{Namespace: namespace, Name: "credentials"}) {
		return apierrors.NewNotFound(corev1.Resource("secrets"), key.Name)
	}
	object.(*corev1.Secret).Data = map[string][]byte{"right": []byte(password + "\n"), "wrong": []byte("hunter2")}
	return nil
}

func credentials(secret, key string) *v1alpha1.Credentials {
	return &v1alpha1.Credentials{Username: username, PasswordRef: v1alpha1.SecretKey{Name: secret, Key: key}}
}

func newCharts() *Charts { return New(secretReader{}, registries.Config{}) }

func archive(t *testing.T, version string) []byte {
	t.Helper()
	c := composertest.Chart()
	c.Metadata.Version = version
	path := testenv.Must(chartutil.Save(c, t.TempDir()))(t)
	return testenv.Must(os.ReadFile(path))(t)
}

// serveFiles starts a server and returns its URL. Paths under /private/ require the credentials.
// The test fails if any other path receives credentials.
func serveFiles(t *testing.T, files map[string][]byte) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		gotUser, gotPassword, hasCredentials := r.BasicAuth()
		isPrivate := strings.HasPrefix(r.URL.Path, "/private/")
		data, exists := files[r.URL.Path]

		switch {
		case !isPrivate && hasCredentials:
			t.Errorf("%s received credentials", r.URL.Path)
		case isPrivate && (gotUser != username || gotPassword != password):
			w.WriteHeader(http.StatusUnauthorized)
		case !exists:
			w.WriteHeader(http.StatusNotFound)
		default:
			_, _ = w.Write(data)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// serveRepository serves an archive at /web.tgz and a Helm repository at /private.
// The repository's index points to another server for version 3.1.0.
func serveRepository(t *testing.T) string {
	mirror := serveFiles(t, map[string][]byte{"/new.tgz": archive(t, "3.1.0")})
	index := `entries: {web-app: [
  {version: 3.0.0-rc.1+b7, urls: [old.tgz]}, {version: 3.1.0, urls: ["` + mirror + `/new.tgz"]}]}`

	return serveFiles(t, map[string][]byte{
		"/web.tgz":            archive(t, "1.0.0"),
		"/page/index.yaml":    []byte("<html>"),
		"/private/index.yaml": []byte(index),
		"/private/old.tgz":    archive(t, "3.0.0-rc.1+b7"),
	})
}

func TestAChartReferenceResolvesToAnExactVersion(t *testing.T) {
	server := serveRepository(t)
	valid := credentials("credentials", "right")

	for _, tc := range []struct {
		name string
		ref  v1alpha1.Chart
		want string
	}{
		{name: "an archive", ref: v1alpha1.Chart{URL: server + "/web.tgz"}, want: "1.0.0"},
		{
			name: "an archive ignores repo and surrounding space",
			ref:  v1alpha1.Chart{URL: " " + server + "/web.tgz\n", Repo: "web-app", Version: " 1.x "},
			want: "1.0.0",
		},
		{
			name: "a relative URL in an index gets the credentials",
			ref:  v1alpha1.Chart{URL: server + "/private/", Repo: "web-app", Version: "3.0.0-rc.1+b7", Credentials: valid},
			want: "3.0.0-rc.1+b7",
		},
		{
			name: "another host in an index does not get the credentials",
			ref:  v1alpha1.Chart{URL: server + "/private", Repo: "web-app", Credentials: valid},
			want: "3.1.0",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c, resolved, err := newCharts().Resolve(t.Context(), namespace, tc.ref)
			testenv.Check(t, err)
			if c.Metadata.Version != tc.want || resolved.Version != tc.want {
				t.Errorf("got chart %s resolved as %s, want %s", c.Metadata.Version, resolved.Version, tc.want)
			}
		})
	}
}

func TestABadChartReferenceIsReportedWithItsCause(t *testing.T) {
	server := serveRepository(t)
	private := func(secret, key, version string) v1alpha1.Chart {
		return v1alpha1.Chart{
			URL:         server + "/private",
			Repo:        "web-app",
			Version:     version,
			Credentials: credentials(secret, key),
		}
	}

	for _, tc := range []struct {
		name       string
		ref        v1alpha1.Chart
		wantReason reasons.Reason
		wantErr    string
	}{
		{
			name:       "a file URL",
			ref:        v1alpha1.Chart{URL: "file://" + t.TempDir() + "/web.tgz"},
			wantReason: reasons.InvalidSpec,
			wantErr:    "oci://, https:// or http://",
		},
		{
			name:       "a password in the URL",
			ref:        v1alpha1.Chart{URL: strings.Replace(server, "//", "//me:hunter2@", 1) + "/web.tgz"},
			wantReason: reasons.InvalidSpec,
			wantErr:    "spec.chart.credentials",
		},
		{
			name:       "a query in the URL",
			ref:        v1alpha1.Chart{URL: server + "/web.tgz?token=hunter2"},
			wantReason: reasons.InvalidSpec,
			wantErr:    "spec.chart.credentials",
		},
		{
			name:       "an archive of another version",
			ref:        v1alpha1.Chart{URL: server + "/web.tgz", Version: "2.0.0"},
			wantReason: reasons.InvalidSpec,
			wantErr:    "has version 1.0.0",
		},
		{
			name:       "a missing archive",
			ref:        v1alpha1.Chart{URL: server + "/absent.tgz"},
			wantReason: reasons.ChartUnavailable,
			wantErr:    "404",
		},
		{
			name:       "a web page as the archive",
			ref:        v1alpha1.Chart{URL: server + "/page/index.yaml"},
			wantReason: reasons.InvalidChart,
			wantErr:    "is not a chart",
		},
		{
			name:       "a web page as the index",
			ref:        v1alpha1.Chart{URL: server + "/page", Repo: "web-app"},
			wantReason: reasons.ChartUnavailable,
			wantErr:    "not the index of a Helm repository",
		},
		{
			name:       "a version that the index lacks",
			ref:        private("credentials", "right", "4.x"),
			wantReason: reasons.ChartUnavailable,
			wantErr:    `none matches "4.x"`,
		},
		{
			name:       "a wrong password",
			ref:        private("credentials", "wrong", ""),
			wantReason: reasons.ChartUnavailable,
			wantErr:    "401",
		},
		{
			name:       "a missing Secret",
			ref:        private("absent", "right", ""),
			wantReason: reasons.ChartUnavailable,
			wantErr:    `"absent" not found`,
		},
		{
			name:       "a missing Secret key",
			ref:        private("credentials", "absent", ""),
			wantReason: reasons.ChartUnavailable,
			wantErr:    "has no key absent",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, _, err := newCharts().Resolve(t.Context(), namespace, tc.ref)
			composertest.CheckReason(t, err, tc.wantReason)
			composertest.CheckError(t, err, tc.wantErr)
			if strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the error reveals a secret: %v", err)
			}
		})
	}
}

func TestLoadReturnsOnlyTheContentThatWasResolved(t *testing.T) {
	data := archive(t, "1.0.0")
	server := serveFiles(t, map[string][]byte{"/web.tgz": data})
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(data))

	for _, tc := range []struct {
		name       string
		cached     bool
		path       string
		digest     string
		wantReason reasons.Reason
	}{
		{name: "a cached archive needs no download", cached: true, path: "/absent.tgz", digest: digest},
		{name: "an unchanged archive is downloaded again", path: "/web.tgz", digest: digest},
		{name: "a changed archive is rejected", path: "/web.tgz", digest: "sha256:old", wantReason: reasons.InvalidChart},
	} {
		t.Run(tc.name, func(t *testing.T) {
			charts := newCharts()
			if tc.cached {
				_, _, err := charts.Resolve(t.Context(), namespace, v1alpha1.Chart{URL: server + "/web.tgz"})
				testenv.Check(t, err)
			}

			version := v1alpha1.ChartVersion{Chart: v1alpha1.Chart{URL: server + tc.path}, Digest: tc.digest}
			_, err := charts.Load(t.Context(), namespace, version)
			composertest.CheckReason(t, err, tc.wantReason)
		})
	}
}
