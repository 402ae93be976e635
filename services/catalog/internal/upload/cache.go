package upload

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/jobcache"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
)

var cacheLookups = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "stocktake_catalog_cache_lookups_total",
	Help: "Lookups by Jobs in the cache of manifests or of blobs, by whether the entry was found.",
}, []string{"cache", "result"})

// cacheRoutes serves one of the Jobs' caches.
type cacheRoutes struct {
	*jobcache.Cache
	// label names the cache in metrics.
	label string
	// volume is set for a cache on the data volume, which must leave the database's reserve.
	volume *sbomfile.Dir
	secret *secretCache
	// running ends at shutdown, which a lease or a wait must not hold up.
	running context.Context
}

func (c cacheRoutes) register(mux *http.ServeMux, path string) {
	if c.Cache != nil {
		mux.Handle("GET "+path+"{key}", c.withCacheToken(c.get))
		mux.Handle("PUT "+path+"{key}", c.withCacheToken(c.put))
	}
}

// withCacheToken gives a handler the name of an entry in the token's partition, so no request can reach another's.
func (c cacheRoutes) withCacheToken(
	handle func(http.ResponseWriter, *http.Request, jobcache.Name) error,
) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		current, err := c.secret.get(r.Context())
		if err != nil {
			respond(w, r, err)
			return
		}
		grant, err := catalogupload.VerifyCacheToken(bearerToken(r), current.signingKey)
		if err != nil {
			respond(w, r, fmt.Errorf("%w: %w", errUnauthorized, err))
			return
		}
		respond(w, r, handle(w, r, jobcache.NameOf(grant.Tenant, r.PathValue("key"))))
	}
}

func (c cacheRoutes) put(_ http.ResponseWriter, r *http.Request, name jobcache.Name) error {
	if c.volume != nil {
		if err := c.volume.Fits(r.ContentLength); err != nil {
			return err
		}
	}
	return c.Put(name, r.Body, r.ContentLength)
}

func (c cacheRoutes) get(w http.ResponseWriter, r *http.Request, name jobcache.Name) error {
	ctx, cancel := context.WithTimeout(r.Context(), catalogupload.MaxLeaseWait)
	defer cancel()
	defer context.AfterFunc(c.running, cancel)()

	var file *os.File
	var lease *jobcache.Lease
	if r.URL.Query().Has(catalogupload.LeaseParameter) {
		file, lease = c.GetOrLease(ctx, name)
	} else {
		file = c.Get(name)
	}
	if file != nil {
		defer file.Close()
		cacheLookups.WithLabelValues(c.label, "hit").Inc()
		w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeContent(w, r, "", time.Time{}, file)
		return nil
	}

	cacheLookups.WithLabelValues(c.label, "miss").Inc()
	if lease == nil {
		w.WriteHeader(http.StatusNotFound)
		return nil
	}
	c.hold(w, r, lease)
	return nil
}

// hold keeps a lease for as long as its Job keeps the response open. The lease of a Job that hangs ends too.
func (c cacheRoutes) hold(w http.ResponseWriter, r *http.Request, lease *jobcache.Lease) {
	defer lease.Release()
	w.WriteHeader(http.StatusAccepted)
	_ = http.NewResponseController(w).Flush() // It fails only if the Job has gone, which ends the request's context.
	select {
	case <-lease.Ended():
	case <-r.Context().Done():
	case <-c.running.Done():
	case <-time.After(catalogupload.MaxLeaseWait):
	}
}
