package upload

import (
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

var scanCount atomic.Int64

// scanOf returns an SBOM of one package. Each call gives other bytes, as each run of a scanner does.
func scanOf(name string) string {
	return fmt.Sprintf(`{"bomFormat":"CycloneDX","specVersion":"1.6",`+
		`"serialNumber":"urn:uuid:00000000-0000-4000-8000-%012d","components":[{"type":"library","name":%q}]}`,
		scanCount.Add(1), name)
}

// testOutput is an empty output. The switches put faults in front of a remote one.
type testOutput struct {
	destination output.Destination
	volumeDir   string
	remove      func(name string) error

	writeRequests                atomic.Int64
	writeOnly, broken, immutable atomic.Bool
}

func (o *testOutput) intercept(w http.ResponseWriter, r *http.Request) (answered bool) {
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		o.writeRequests.Add(1)
		return false
	case o.writeOnly.Load():
		w.WriteHeader(http.StatusForbidden)
		return true
	case o.broken.Load():
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "{")
		return true
	}
	return false
}

// writes returns a value that changes with every write. Each write to a PVC makes a file with a new inode.
func (o *testOutput) writes(t *testing.T) string {
	state := fmt.Sprint(o.writeRequests.Load())
	if o.volumeDir == "" {
		return state
	}
	testenv.Check(t, filepath.Walk(o.volumeDir, func(name string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			state += fmt.Sprintln(name, info.ModTime(), info.Sys().(*syscall.Stat_t).Ino)
		}
		return err
	}))
	return state
}

func volumeOutput(t *testing.T) *testOutput {
	dir := t.TempDir()
	return &testOutput{
		destination: output.Destination{Type: kusari.OutputPVC, Root: "sboms"},
		volumeDir:   dir,
		remove:      func(name string) error { return os.Remove(filepath.Join(dir, name)) },
	}
}

// bucketOutput returns a new prefix of the bucket.
func bucketOutput(t *testing.T, bucket output.Destination) *testOutput {
	out := &testOutput{destination: bucket}
	proxy := httputil.NewSingleHostReverseProxy(testenv.Must(url.Parse(bucket.Endpoint))(t))
	var keys sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if out.intercept(w, r) {
			return
		}
		if r.Method == http.MethodPut {
			_, exists := keys.LoadOrStore(r.URL.Path, true)
			if exists && out.immutable.Load() {
				w.WriteHeader(http.StatusPreconditionFailed)
				return
			}
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	out.destination.Endpoint, out.destination.Prefix = server.URL, rand.Text()

	client := s3.New(s3.Options{
		BaseEndpoint: &server.URL,
		Region:       bucket.Region,
		UsePathStyle: true,
		Credentials:  credentials.NewStaticCredentialsProvider(garage.KeyID, garage.KeySecret, ""),
	})
	out.remove = func(name string) error {
		_, err := client.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: &bucket.Root, Key: &name})
		return err
	}
	return out
}
