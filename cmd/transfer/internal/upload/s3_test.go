package upload

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// setAWSEnv replaces the AWS credentials in the environment with the given variables.
func setAWSEnv(t *testing.T, variables map[string]string) {
	for _, name := range []string{
		"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE", "AWS_CA_BUNDLE",
	} {
		t.Setenv(name, "")
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	for name, value := range variables {
		t.Setenv(name, value)
	}
}

// startBucket starts Garage, and puts its keys in the environment.
func startBucket(t *testing.T) output.Destination {
	setAWSEnv(t, map[string]string{"AWS_ACCESS_KEY_ID": garage.KeyID, "AWS_SECRET_ACCESS_KEY": garage.KeySecret})
	return output.Destination{
		Type:     kusari.OutputS3,
		Root:     garage.Bucket,
		Region:   garage.Region,
		Prefix:   "a b/ü+%",
		Endpoint: garage.Start(t, "127.0.0.1"),
	}
}

// s3Error is an error response of the S3 API.
type s3Error struct {
	status int
	code   string
}

// rejectPuts returns the bucket behind a proxy that imitates a stricter S3 server. The proxy answers a PUT with
// the error that reject returns, and forwards the request if that is nil.
func rejectPuts(t *testing.T, bucket output.Destination, reject func(*http.Request) *s3Error) output.Destination {
	proxy := httputil.NewSingleHostReverseProxy(testenv.Must(url.Parse(bucket.Endpoint))(t))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		rejection := reject(r)
		if rejection == nil || r.Method != http.MethodPut {
			proxy.ServeHTTP(w, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(rejection.status)
		_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>by rule</Message></Error>", rejection.code)
	}))
	t.Cleanup(server.Close)

	bucket.Endpoint = server.URL
	return bucket
}

func always(rejection s3Error) func(*http.Request) *s3Error {
	return func(*http.Request) *s3Error { return &rejection }
}

// The groups share one Garage, because it takes seconds to start.
func TestUploadToS3(t *testing.T) {
	bucket := startBucket(t)
	t.Run("finds its credentials", func(t *testing.T) { testCredentials(t, bucket) })
	t.Run("tells a forbidden overwrite from a failure", func(t *testing.T) { testOverwrites(t, bucket) })
	t.Run("rescans", func(t *testing.T) {
		newOutput := func(t *testing.T) *testOutput { return bucketOutput(t, bucket) }
		testRescans(t, newOutput)
		testRemoteFaults(t, newOutput)
	})
	t.Run("meets the server's requirements", func(t *testing.T) { testServerRequirements(t, bucket) })
}

func testCredentials(t *testing.T, bucket output.Destination) {
	upload := remoteUpload{to: bucket}

	t.Run("with the keys of a GarageKey's Secret, ending in newlines", func(t *testing.T) {
		setAWSEnv(t, map[string]string{"access-key-id": garage.KeyID + "\n", "secret-access-key": garage.KeySecret + "\n"})
		upload.expectStored(t, sampleSBOM)
	})
	t.Run("with the fields of Vault's AWS secrets engine", func(t *testing.T) {
		const format = `{"access_key":%q,"secret_key":%q,"session_token":null,"ttl":60}`
		setAWSEnv(t, map[string]string{task.VaultEnvVar: fmt.Sprintf(format, garage.KeyID, garage.KeySecret)})
		remoteUpload{to: withVault(bucket)}.expectStored(t, sampleSBOM)
	})
	t.Run("a missing or incomplete Vault secret fails", func(t *testing.T) {
		tests := []struct {
			injected  string
			wantCause string
		}{
			{injected: "", wantCause: "webhook did not see"},
			{injected: "__VDBI_PH_" + strings.Repeat("a", 64) + "___", wantCause: "plugin did not run"},
			{injected: `{"token":"hunter2"}`, wantCause: "access_key and secret_key"},
		}
		for _, tt := range tests {
			setAWSEnv(t, map[string]string{task.VaultEnvVar: tt.injected})
			remoteUpload{to: withVault(bucket)}.expectFailure(t, tt.wantCause, "hunter2")
		}
	})
	t.Run("with workload identity", func(t *testing.T) {
		// This server stands in for the EKS Pod Identity agent.
		agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, `{"AccessKeyId":%q,"SecretAccessKey":%q}`, garage.KeyID, garage.KeySecret)
		}))
		defer agent.Close()
		withRole := upload
		withRole.to.CloudIdentity = true

		setAWSEnv(t, map[string]string{"AWS_SHARED_CREDENTIALS_FILE": os.DevNull})
		withRole.expectFailure(t, "no AWS role", garage.KeyID)
		setAWSEnv(t, map[string]string{"AWS_CONTAINER_CREDENTIALS_FULL_URI": agent.URL})
		withRole.expectStored(t, sampleSBOM)
	})
	t.Run("a wrong key fails", func(t *testing.T) {
		setAWSEnv(t, map[string]string{"AWS_ACCESS_KEY_ID": "GKwrong", "AWS_SECRET_ACCESS_KEY": "wrong-secret"})
		upload.expectFailure(t, "403 AccessDenied", "GKwrong")
	})
	t.Run("a Secret without the keys fails", func(t *testing.T) {
		setAWSEnv(t, nil)
		upload.expectFailure(t, "needs AWS_ACCESS_KEY_ID", garage.KeyID)
	})
}

func testOverwrites(t *testing.T, bucket output.Destination) {
	accessDenied := s3Error{status: http.StatusForbidden, code: "AccessDenied"}

	t.Run("the key may only create objects", func(t *testing.T) {
		p := newTestPod(t, bucketOutput(t, bucket))
		p.scan(t, scanOf("a"))
		p.task.Output = rejectPuts(t, p.destination, func(r *http.Request) *s3Error {
			if strings.HasSuffix(r.URL.Path, p.task.OutFile()) {
				return &accessDenied
			}
			return nil
		})
		p.expectAdded(t, scanOf("b"), atRevisionPath)
	})
	t.Run("no write is accepted", func(t *testing.T) {
		for _, rejection := range []s3Error{
			accessDenied,
			{status: http.StatusBadRequest, code: "KMS.NotFoundException"},
			{status: http.StatusPreconditionFailed, code: "PreconditionFailed"},
		} {
			remoteUpload{to: rejectPuts(t, bucket, always(rejection))}.expectFailure(t, rejection.code, garage.KeyID)
		}
	})
	t.Run("a revoked key does not pass for one that can only write", func(t *testing.T) {
		p := newTestPod(t, bucketOutput(t, bucket))
		p.scan(t, scanOf("a"))
		t.Setenv("AWS_ACCESS_KEY_ID", "GKrevoked")
		_, err := p.tryCheck(t)
		expectFailure(t, err, stocktake.ReasonUploadFailed, "403")
	})
}

func hasChecksumHeader(r *http.Request) bool {
	for name, values := range r.Header {
		if strings.Contains(strings.ToLower(name+strings.Join(values, ",")), "checksum") {
			return true
		}
	}
	return false
}

func testServerRequirements(t *testing.T, bucket output.Destination) {
	t.Run("the server rejects checksum trailers", func(t *testing.T) {
		strict := rejectPuts(t, bucket, func(r *http.Request) *s3Error {
			if hasChecksumHeader(r) {
				return &s3Error{status: http.StatusNotImplemented, code: "NotImplemented"}
			}
			return nil
		})
		remoteUpload{to: strict}.expectStored(t, sampleSBOM)
	})
	t.Run("the server has no conditional writes", func(t *testing.T) {
		var conditional atomic.Bool
		old := rejectPuts(t, bucket, func(r *http.Request) *s3Error {
			if r.Header.Get("If-None-Match") != "*" {
				return nil
			}
			conditional.Store(true)
			return &s3Error{status: http.StatusNotImplemented, code: "NotImplemented"}
		})
		remoteUpload{to: old}.expectStored(t, sampleSBOM)
		if !conditional.Load() {
			t.Error("the digest path was written without If-None-Match")
		}
	})
	for _, header := range []string{"Content-Md5", "X-Amz-Checksum-Sha256"} {
		t.Run("the bucket requires "+header, func(t *testing.T) {
			strict := rejectPuts(t, bucket, func(r *http.Request) *s3Error {
				if r.Header.Get(header) == "" {
					return &s3Error{status: http.StatusBadRequest, code: "MissingChecksum"}
				}
				return nil
			})
			remoteUpload{to: strict}.expectStored(t, sampleSBOM)
		})
	}
	t.Run("the SBOM has 30 MiB", func(t *testing.T) {
		large := strings.Replace(sampleSBOM, `"library"`, `"library","description":"`+strings.Repeat("a", 30<<20)+`"`, 1)
		remoteUpload{to: bucket, sbom: large}.expectStored(t, large)
	})
	t.Run("the request names the KMS key", func(t *testing.T) {
		// The proxy echoes the encryption headers in its error code.
		encrypted := rejectPuts(t, bucket, func(r *http.Request) *s3Error {
			algorithm := r.Header.Get("X-Amz-Server-Side-Encryption")
			keyID := r.Header.Get("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id")
			return &s3Error{status: http.StatusNotFound, code: algorithm + "," + keyID}
		})
		encrypted.KMSKeyID = "alias/sboms"
		remoteUpload{to: encrypted}.expectFailure(t, "aws:kms,alias/sboms", garage.KeyID)
	})
	t.Run("a missing bucket fails", func(t *testing.T) {
		missing := bucket
		missing.Root = "missing"
		remoteUpload{to: missing}.expectFailure(t, "NoSuchBucket", garage.KeyID)
	})
}
