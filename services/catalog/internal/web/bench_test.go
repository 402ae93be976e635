package web

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

// BenchmarkFind is for profiling a search of 5,000 images without a cluster. Its images have the distribution of
// packages that BenchmarkCatalog in test/bench uses, but fewer of them.
func BenchmarkFind(b *testing.B) {
	handler := newHandler(largeCluster().Catalog(b), authenticateLocal)
	for name, parameters := range map[string]string{
		"common":      "package=library0",
		"rare":        "package=library250",
		"no-match":    "package=library0&version=%3C0.1",
		"every-image": "package=base",
	} {
		b.Run(name, func(b *testing.B) {
			request := httptest.NewRequest(http.MethodGet, "http://localhost/api/v1/find?"+parameters, nil)
			for b.Loop() {
				response := httptest.NewRecorder()
				response.Body = nil // discards what is written
				handler.ServeHTTP(response, request)
				if response.Code != http.StatusOK {
					b.Fatalf("got status %d", response.Code)
				}
			}
		})
	}
}

func largeCluster() querytest.Cluster {
	random := rand.New(rand.NewPCG(1, 0))
	popularity := rand.NewZipf(random, 1.01, 50, 30_000)

	cluster := querytest.Cluster{Scans: make([]querytest.Scan, 200)}
	for i := range 5000 {
		packages := []string{fmt.Sprint("base@2.", i%20)}
		for range 300 {
			packages = append(packages, fmt.Sprintf("library%d@1.%d.0", popularity.Uint64(), random.IntN(10)))
		}
		image := querytest.Image{Ref: fmt.Sprintf("reg.test/app%d:1", i), Packages: querytest.Packages(packages...)}

		scan := &cluster.Scans[i%len(cluster.Scans)]
		scan.Namespace = fmt.Sprint("team-", i%len(cluster.Scans))
		scan.Images = append(scan.Images, image)
	}
	return cluster
}
