// Package token reconciles GarageAdminTokens.
package token

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/connection"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/controller"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/revocation"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/secrets"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

const defaultEndpointKey = "admin-endpoint"

type reconciler struct {
	owned.Writer
	revocations revocation.Queue
}

// Setup registers the GarageAdminToken controller.
func Setup(a *app.App, kube owned.Writer, revocations revocation.Queue, intervals controller.Intervals) error {
	r := reconciler{Writer: kube, revocations: revocations}
	return controller.New[*v1beta1.GarageAdminToken](a, "tokens", 2, &v1beta1.GarageAdminTokenList{}).
		Owns(&corev1.Secret{}).
		Complete(controller.Reconciler[*v1beta1.GarageAdminToken]{
			Client:    kube,
			Intervals: intervals,
			Sync:      r.sync,
			Finalize:  r.finalize,
		})
}

// secretRef returns the Secret and the data key that hold the token.
func secretRef(t *v1beta1.GarageAdminToken) meta.SecretKey {
	return meta.SecretKey{
		Name: cmp.Or(t.Spec.SecretTemplate.Name, t.Name),
		Key:  cmp.Or(t.Spec.SecretTemplate.TokenKey, secrets.AdminTokenKey),
	}
}

// isBootstrapToken reports whether the cluster's nodes are configured with this token. The nodes need
// such a token before they start, so Garage cannot issue it.
func isBootstrapToken(t *v1beta1.GarageAdminToken, cluster *v1beta2.GarageCluster) bool {
	return !cluster.Spec.IsExternal() &&
		cluster.Spec.Admin.AdminTokenSecretRef != nil &&
		connection.AdminTokenRef(cluster) == secretRef(t)
}

func (r reconciler) sync(ctx context.Context, t *v1beta1.GarageAdminToken) error {
	if err := grant.RequireSameNamespace("spec.clusterRef", t.Namespace, t.Spec.ClusterRef); err != nil {
		return err
	}
	if never := t.Spec.NeverExpires; never != nil && !*never {
		return status.InvalidSpec("spec.neverExpires is false, but a token never expires. Remove that field.")
	}
	cluster, err := connection.GetCluster(ctx, r, t.ClusterKey())
	if err != nil {
		return err
	}
	endpoints, err := connection.Endpoints(cluster)
	if err != nil {
		return err
	}

	ref := secretRef(t)
	secret := secrets.Named(t.Namespace, ref.Name)
	if _, err := r.GetOwned(ctx, t, secret); err != nil {
		return err
	}
	current := string(secret.Data[ref.Key])

	if isBootstrapToken(t, cluster) {
		return r.writeSecret(ctx, t, cmp.Or(current, secrets.Random()), endpoints.Admin)
	}
	return r.syncIssuedToken(ctx, t, current, endpoints.Admin)
}

// syncIssuedToken keeps the Secret's current token if Garage knows it, and otherwise has Garage issue a
// new one. It revokes all other tokens of the object. Garage reveals a token only once, so a token that
// never reached the Secret because of a crash is useless.
func (r reconciler) syncIssuedToken(ctx context.Context, t *v1beta1.GarageAdminToken, current, endpoint string) error {
	garage, err := connection.Open(ctx, r.Writer, t.ClusterKey())
	if err != nil {
		return err
	}
	issued, err := issuedIDs(ctx, garage, t)
	if err != nil {
		return err
	}

	currentID, _, _ := strings.Cut(current, ".")
	if slices.Contains(issued, currentID) {
		t.Status.TokenID = currentID
		secretErr := r.writeSecret(ctx, t, current, endpoint)
		others := slices.DeleteFunc(issued, func(id string) bool { return id == currentID })
		revokeErr := revoke(ctx, garage, others)
		return cmp.Or(secretErr, revokeErr)
	}

	if err := revoke(ctx, garage, issued); err != nil {
		return err
	}
	created, err := garage.CreateToken(ctx, nameInGarage(t))
	if err != nil {
		return err
	}
	t.Status.TokenID = created.ID
	return r.writeSecret(ctx, t, created.SecretToken, endpoint)
}

func (r reconciler) writeSecret(ctx context.Context, t *v1beta1.GarageAdminToken, token, endpoint string) error {
	ref := secretRef(t)
	output := secrets.Output{Name: ref.Name, Entries: []secrets.Entry{{Key: ref.Key, Value: token}}}
	if template := t.Spec.SecretTemplate; secrets.Included(template.IncludeEndpoint) {
		entry := secrets.Entry{Key: cmp.Or(template.EndpointKey, defaultEndpointKey), Value: endpoint}
		output.Entries = append(output.Entries, entry)
	}
	return secrets.WriteAndRecord(ctx, r.Writer, t, output, &t.Status.SecretRef)
}

// finalize revokes the object's tokens. It blocks the deletion of a cluster's bootstrap token.
func (r reconciler) finalize(ctx context.Context, t *v1beta1.GarageAdminToken) error {
	if t.ClusterKey().Namespace != t.Namespace {
		return nil // No token is ever issued across namespaces.
	}

	garage, err := connection.Open(ctx, r.Writer, t.ClusterKey())
	switch {
	case connection.IsClusterNotFound(err):
		return r.revocations.Add(ctx, t, revocation.Token(t.Status.TokenID))
	case garage.Cluster != nil && isBootstrapToken(t, garage.Cluster):
		return status.Failed(reasons.TokenInUse, "The nodes of the GarageCluster %s are configured with this token. "+
			"Change the cluster's spec.admin.adminTokenSecretRef, or delete the cluster.", garage.Cluster.Name)
	case err != nil:
		return err
	}

	issued, err := issuedIDs(ctx, garage, t)
	if err != nil {
		return err
	}
	return revoke(ctx, garage, issued)
}

// nameInGarage returns the name of the object's tokens. The UID sets them apart from those of an earlier
// object with the same name.
func nameInGarage(t *v1beta1.GarageAdminToken) string {
	return fmt.Sprintf("%s/%s (%s)", t.Namespace, t.Name, t.UID)
}

// issuedIDs returns the IDs of the tokens that Garage has issued for the object.
func issuedIDs(ctx context.Context, garage connection.Garage, t *v1beta1.GarageAdminToken) ([]string, error) {
	tokens, err := garage.Tokens(ctx)
	if err != nil {
		return nil, err
	}

	var ids []string
	for _, token := range tokens {
		if token.Name == nameInGarage(t) {
			ids = append(ids, token.ID)
		}
	}
	return ids, nil
}

func revoke(ctx context.Context, garage connection.Garage, ids []string) error {
	for _, id := range ids {
		if err := garage.DeleteToken(ctx, id); err != nil {
			return err
		}
	}
	return nil
}
