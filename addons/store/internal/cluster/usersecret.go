package cluster

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/secrets"
)

// isUsersSecret reports whether a Secret exists and has no controller. It is false if the read fails, because the
// attempt to generate the Secret then reports that failure.
func (s *scope) isUsersSecret(ctx context.Context, name string) bool {
	secret := secrets.Named(s.cluster.Namespace, name)
	found, _ := s.Fetch(ctx, secret)
	return found && metav1.GetControllerOf(secret) == nil
}
