package web

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

// countingReviewer stands in for the API server in order to count reviews. It allows one "RESOURCE/NAMESPACE".
type countingReviewer struct {
	client.Writer
	allowed string
	reviews atomic.Int32
}

func (r *countingReviewer) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	r.reviews.Add(1)
	review := object.(*authorizationv1.SubjectAccessReview)
	attributes := review.Spec.ResourceAttributes
	review.Status.Allowed = attributes.Resource+"/"+attributes.Namespace == r.allowed
	return nil
}

func TestAUserIsReviewedOnceAndOnlyAsFarAsNeeded(t *testing.T) {
	cluster := querytest.Cluster{Scans: []querytest.Scan{{Namespace: "prod"}}, OtherNamespaces: []string{"dev"}}
	state := testenv.Must(cluster.Catalog(t).Cluster.State(t.Context()))(t)

	for _, tc := range []struct {
		allowed     string
		want        query.Permissions
		wantReviews int32
	}{
		{allowed: "namespacescans/", want: query.Permissions{AllScans: true}, wantReviews: 3},
		{allowed: "pods/", want: query.Permissions{AllPods: true}, wantReviews: 4},
		{allowed: "pods/dev", want: query.Permissions{PodsIn: sets.New("dev")}, wantReviews: 6},
		{allowed: "namespacescans/prod", want: query.Permissions{Scans: sets.New[types.UID]("prod.scan")}, wantReviews: 6},
	} {
		reviewer := &countingReviewer{allowed: tc.allowed}
		caller := newUser(reviewer, authenticationv1.UserInfo{})
		for range 2 {
			got := testenv.Must(caller.Permissions(t.Context(), state))(t)
			if diff := cmp.Diff(tc.want, got, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("%s (-want +got):\n%s", tc.allowed, diff)
			}
		}
		if got := reviewer.reviews.Load(); got != tc.wantReviews {
			t.Errorf("%s: got %d reviews, want %d", tc.allowed, got, tc.wantReviews)
		}
	}
}
