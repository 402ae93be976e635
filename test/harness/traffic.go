package harness

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// Traffic is what Stocktake's programs have asked of the sandbox's registry.
type Traffic struct {
	// Requests counts every request. ManifestGETs are those that a registry counts as pulls.
	Requests, ManifestGETs int
	// BlobGETs counts the downloads of each layer and config, by digest.
	BlobGETs map[string]int
	Bytes    int64
}

// accessLogLine captures a request's method, repository, kind, digest or tag, and the size of the response.
var accessLogLine = regexp.MustCompile(
	`"(\w+) /v2/(?:(\S+)/(manifests|blobs)/(\S+))? \S+" \d+ (\d+) "[^"]*" "stocktake/`)

// WatchRegistry returns a function that reads the registry's access log from this moment on. It counts the requests
// whose repositories match a regular expression.
func WatchRegistry(t testing.TB, repositories string) func() Traffic {
	path := filepath.Join(filepath.Dir(os.Getenv("KUBECONFIG")), "log", "docker-registry.log")
	start := testenv.Must(os.Stat(path))(t).Size()
	wanted := regexp.MustCompile(repositories)

	return func() Traffic {
		traffic := Traffic{BlobGETs: map[string]int{}}
		log := testenv.Must(os.ReadFile(path))(t)[start:]
		for _, line := range accessLogLine.FindAllStringSubmatch(string(log), -1) {
			method, repository, kind, digest, size := line[1], line[2], line[3], line[4], line[5]
			if !wanted.MatchString(repository) {
				continue
			}
			traffic.Requests++
			if method != "GET" {
				continue
			}
			traffic.Bytes += testenv.Must(strconv.ParseInt(size, 10, 64))(t)
			switch kind {
			case "manifests":
				traffic.ManifestGETs++
			case "blobs":
				traffic.BlobGETs[digest]++
			}
		}
		return traffic
	}
}
