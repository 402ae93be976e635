package admit

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/catalogprobe"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobcreator"
)

func newProber(svc *service.Service, options Options, creator *jobcreator.Creator) (*catalogprobe.Prober, error) {
	if err := validateCatalog(options); err != nil {
		return nil, err
	}
	secrets, err := svc.SecretsClient()
	if err != nil {
		return nil, err
	}
	return catalogprobe.New(options.CatalogURL, catalogprobe.Secret{
		Client:      secrets,
		Name:        options.CatalogSecret,
		MatcherName: options.MatcherSecret,
		Owners:      func(ctx context.Context) ([]metav1.OwnerReference, error) { return creator.NewBatch(nil).Owners(ctx) },
	}), nil
}

func validateCatalog(options Options) error {
	if options.CatalogURL == "" {
		return nil
	}
	urlErr := catalogupload.ValidateURL(options.CatalogURL)
	var matcherErr error
	switch options.MatcherSecret {
	case "":
	case options.CatalogSecret:
		matcherErr = errors.New("--matcher-secret is the same as --catalog-secret: the matcher needs a Secret of its own")
	default:
		matcherErr = app.ValidateName("matcher-secret", options.MatcherSecret)
	}
	return errors.Join(urlErr, matcherErr, app.ValidateName("catalog-secret", options.CatalogSecret))
}

// catalogSource probes the catalog while this replica leads, and starts a reconcile when the result changes.
func (r *reconciler) catalogSource() source.TypedSource[request] {
	return source.TypedFunc[request](func(ctx context.Context, q workqueue.TypedRateLimitingInterface[request]) error {
		go r.prober.Run(ctx, func() { q.Add(request{}) })
		return nil
	})
}

// updateCatalog takes the latest probe's result. A change may block or release the images of any scan.
func (r *reconciler) updateCatalog(ctx context.Context) error {
	state, err := r.prober.State(ctx)
	if err != nil || state == r.catalog {
		return err
	}
	r.catalog = state
	for _, uid := range r.queue.Scans() {
		r.markChanged(uid)
	}
	return nil
}
