package upload

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// send uploads text, and checks that a success left want under both names, with its checksum reported.
func send(t *testing.T, destination output.Destination, text, want string, edits ...func(*task.Task)) error {
	t.Helper()
	job, paths := newPod(t)
	job.Output = destination
	host, _, _ := strings.Cut(destination.Root, "/")
	job.Registries.PlainHTTP = []string{host}
	for _, edit := range edits {
		edit(job)
	}
	testenv.Check(t, os.WriteFile(filepath.Join(paths.OutDir, job.OutFile()), []byte(text), 0o644))
	said, err := Run(t.Context(), job, paths)
	if err != nil {
		return err
	}
	store := testenv.Must(open(t.Context(), job, paths))(t)
	for _, name := range []string{job.DigestPath(said.Image.ManifestDigest), destination.RefPath("nginx:stable", job.Format)} {
		if got := testenv.Must(output.Get(t.Context(), store, name))(t); string(got) != want || said.Stored.Checksum != output.Checksum(got) {
			t.Errorf("%s holds %.100q, and the report is %+v", name, got, said.Stored)
		}
	}
	// The catalog tells a lost SBOM from a store that is down by these.
	_, openErr := store.Open(t.Context(), "absent")
	_, versionErr := store.Version(t.Context(), "absent")
	if version := testenv.Must(store.Version(t.Context(), job.DigestPath(said.Image.ManifestDigest)))(t); version == "" || !errors.Is(openErr, fs.ErrNotExist) || !errors.Is(versionErr, fs.ErrNotExist) {
		t.Errorf("its version is %q, and a name that is absent gives %v and %v", version, openErr, versionErr)
	}
	return nil
}

func expectFailure(t *testing.T, err error, cause, secret string) {
	t.Helper()
	failure, ok := errors.AsType[*report.Failure](err)
	if !ok || failure.Reason != stocktake.ReasonUploadFailed || !failure.Permanent || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), secret) {
		t.Errorf("got %v, want a permanent failure with %q and without %q", err, cause, secret)
	}
}

func setKeys(t *testing.T, keys ...string) {
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE", "AWS_CA_BUNDLE"} {
		t.Setenv(name, "")
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	for i := 0; i < len(keys); i += 2 {
		t.Setenv(keys[i], keys[i+1])
	}
}

// inFront is a stand-in for a store with another rule: it refuses what rule names, and passes the rest on.
func inFront(t *testing.T, endpoint string, rule func(*http.Request) (status int, code string)) *httptest.Server {
	proxy := httputil.NewSingleHostReverseProxy(testenv.Must(url.Parse(endpoint))(t))
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status, code := rule(r); status != 0 && r.Method == http.MethodPut {
			_, _ = io.Copy(io.Discard, r.Body)
			w.WriteHeader(status)
			_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>by rule</Message></Error>", code)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server
}

func inVault(job *task.Task) { job.Output.Vault = &kusari.VaultCredentials{Role: "up", Path: "kv/up"} }

func TestS3(t *testing.T) {
	bucket := output.Destination{Type: kusari.OutputS3, Root: garage.Bucket, Region: garage.Region, Prefix: "a b/ü+%", Endpoint: garage.Start(t, "127.0.0.1")}
	behind := func(t *testing.T, rule func(*http.Request) (int, string)) output.Destination {
		server, guarded := inFront(t, bucket.Endpoint, rule), bucket
		server.Start()
		guarded.Endpoint = server.URL
		return guarded
	}
	setKeys(t, "AWS_ACCESS_KEY_ID", garage.KeyID, "AWS_SECRET_ACCESS_KEY", garage.KeySecret)

	t.Run("a GarageKey's spelling, with newlines", func(t *testing.T) {
		setKeys(t, "access-key-id", garage.KeyID+"\n", "secret-access-key", garage.KeySecret+"\n")
		testenv.Check(t, send(t, bucket, document, document))
	})
	t.Run("keys from Vault, as its AWS engine spells them", func(t *testing.T) {
		setKeys(t, task.VaultEnvVar, fmt.Sprintf(`{"access_key":%q,"secret_key":%q,"session_token":null,"ttl":60}`, garage.KeyID, garage.KeySecret))
		testenv.Check(t, send(t, bucket, document, document, inVault))
		for injected, cause := range map[string]string{
			"": "webhook did not see", "__VDBI_PH_" + strings.Repeat("a", 64) + "___": "plugin did not run", `{"token":"hunter2"}`: "access_key and secret_key",
		} {
			t.Setenv(task.VaultEnvVar, injected)
			expectFailure(t, send(t, bucket, document, "", inVault), cause, "hunter2")
		}
	})
	t.Run("a store that refuses overwrites keeps what it has", func(t *testing.T) {
		testenv.Check(t, send(t, bucket, document, document))
		locked := behind(t, func(*http.Request) (int, string) { return http.StatusPreconditionFailed, "PreconditionFailed" })
		testenv.Check(t, send(t, locked, document+" ", document))
		locked.Prefix = "empty"
		expectFailure(t, send(t, locked, document, ""), "412 PreconditionFailed", garage.KeyID)
	})
	t.Run("a key that may only create keeps it too, and one that may not write fails", func(t *testing.T) {
		testenv.Check(t, send(t, bucket, document, document))
		testenv.Check(t, send(t, behind(t, func(r *http.Request) (int, string) {
			if strings.HasSuffix(r.URL.Path, ".json") {
				return http.StatusForbidden, "AccessDenied"
			}
			return 0, ""
		}), document+" ", document))
		for status, code := range map[int]string{http.StatusForbidden: "AccessDenied", http.StatusBadRequest: "KMS.NotFoundException"} {
			expectFailure(t, send(t, behind(t, func(*http.Request) (int, string) { return status, code }), document+" ", document), code, garage.KeyID)
		}
	})
	t.Run("a store that refuses checksum trailers", func(t *testing.T) {
		testenv.Check(t, send(t, behind(t, func(r *http.Request) (int, string) {
			if strings.Contains(strings.ToLower(fmt.Sprint(r.Header)), "checksum") {
				return http.StatusNotImplemented, "NotImplemented"
			}
			return 0, ""
		}), document, document))
	})
	for _, header := range []string{"Content-Md5", "X-Amz-Checksum-Sha256"} {
		t.Run("a bucket that demands "+header, func(t *testing.T) {
			testenv.Check(t, send(t, behind(t, func(r *http.Request) (int, string) {
				if r.Header.Get(header) == "" {
					return http.StatusBadRequest, "MissingChecksum"
				}
				return 0, ""
			}), document, document))
		})
	}
	t.Run("30 MB", func(t *testing.T) {
		large := strings.Replace(document, `"library"`, `"library","description":"`+strings.Repeat("a", 30<<20)+`"`, 1)
		testenv.Check(t, send(t, bucket, large, large))
	})
	t.Run("the KMS key is named in the request", func(t *testing.T) {
		encrypted := behind(t, func(r *http.Request) (int, string) {
			return http.StatusNotFound, r.Header.Get("X-Amz-Server-Side-Encryption") + "," + r.Header.Get("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id")
		})
		encrypted.KMSKeyID = "alias/sboms"
		expectFailure(t, send(t, encrypted, document, ""), "aws:kms,alias/sboms", garage.KeyID)
	})
	t.Run("workload identity", func(t *testing.T) {
		// A stand-in for the agent of EKS Pod Identity.
		agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, `{"AccessKeyId":%q,"SecretAccessKey":%q}`, garage.KeyID, garage.KeySecret)
		}))
		defer agent.Close()
		role := bucket
		role.CloudIdentity = true
		setKeys(t, "AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
		expectFailure(t, send(t, role, document, ""), "no AWS role", garage.KeyID)
		setKeys(t, "AWS_CONTAINER_CREDENTIALS_FULL_URI", agent.URL)
		testenv.Check(t, send(t, role, document, document))
	})
	t.Run("a missing bucket", func(t *testing.T) {
		missing := bucket
		missing.Root = "absent"
		expectFailure(t, send(t, missing, document, ""), "NoSuchBucket", garage.KeyID)
	})
	t.Run("a wrong key", func(t *testing.T) {
		setKeys(t, "AWS_ACCESS_KEY_ID", "GKwrong", "AWS_SECRET_ACCESS_KEY", "wrong-secret")
		expectFailure(t, send(t, bucket, document, ""), "403 AccessDenied", "GKwrong")
	})
	t.Run("a Secret without the keys", func(t *testing.T) {
		setKeys(t)
		expectFailure(t, send(t, bucket, document, ""), "needs AWS_ACCESS_KEY_ID", garage.KeyID)
	})
}

func setLogin(t *testing.T, address, password string) {
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	testenv.Check(t, os.WriteFile(dir+"/config.json", fmt.Appendf(nil, `{"auths":{%q:{"username":"me","password":%q}}}`, address, password), 0o600))
}

func TestOCI(t *testing.T) {
	var immutable atomic.Bool
	reg := registry.Start(t, registry.RequireBasicAuth("/", "me", "a,b:c"), registry.RespondWith("/readonly/blobs/uploads", http.StatusForbidden),
		func(w http.ResponseWriter, r *http.Request) bool {
			return immutable.Load() && r.Method == http.MethodPut && registry.RespondWith("/manifests/", http.StatusBadRequest)(w, r)
		})
	repository := func(name string) output.Destination {
		return output.Destination{Type: kusari.OutputOCI, Root: reg.Host + "/" + name}
	}

	t.Setenv(task.VaultEnvVar, `{"username":"me","password":"a,b:c"}`)
	testenv.Check(t, send(t, repository("vault"), document, document, inVault))
	setLogin(t, "https://"+reg.Host+"/", "a,b:c\n")
	testenv.Check(t, send(t, repository("sboms"), document, document))
	immutable.Store(true)
	testenv.Check(t, send(t, repository("sboms"), document+" ", document))
	expectFailure(t, send(t, repository("empty"), document, ""), "400", "a,b:c")
	expectFailure(t, send(t, repository("sboms"), document, "", func(job *task.Task) { job.Registries.PlainHTTP = nil }), "registries.plainHTTP", "a,b:c")
	expectFailure(t, send(t, repository("readonly"), document+"  ", ""), "403", "a,b:c")

	setLogin(t, reg.Host, "stale-password")
	expectFailure(t, send(t, repository("sboms"), document, ""), "401", "stale-password")
	setLogin(t, "other.test", "a,b:c")
	expectFailure(t, send(t, repository("sboms"), document, ""), "no login for "+reg.Host, "a,b:c")
}
