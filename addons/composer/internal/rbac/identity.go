package rbac

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
)

// Identity is the ServiceAccount that the composer impersonates to apply an instance's release.
// The ServiceAccount object is never created, so nobody can request a token for it.
type Identity struct {
	// Client must read from a cache that holds only the composer's RBAC objects.
	Client client.Client
	// Namespace is the namespace that the composer runs in.
	Namespace string
	// InstanceID is the value of v1alpha1.InstanceLabel.
	InstanceID string
	// Owner is the value of v1alpha1.OwnerAnnotation.
	Owner string
}

func (i Identity) serviceAccountName() string { return "composition-" + i.InstanceID }

// User returns the username to impersonate.
func (i Identity) User() string {
	return "system:serviceaccount:" + i.Namespace + ":" + i.serviceAccountName()
}

// Grant gives the identity the rules, and revokes everything that it was granted before.
func (i Identity) Grant(ctx context.Context, rules Rules) error {
	var granted []string
	clusterRules := rules[clusterWide]

	for _, namespace := range slices.Sorted(maps.Keys(rules)) {
		if namespace == clusterWide {
			continue
		}
		name, err := i.bind(ctx, namespace, rules[namespace])
		switch {
		case apierrors.IsNotFound(err), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
			// The release has yet to create this namespace, or the namespace is terminating. It cannot hold a
			// RoleBinding, so the rules that are limited to object names are granted cluster-wide instead.
			clusterRules = slices.Concat(clusterRules, limitedToNames(rules[namespace]))
		case err != nil:
			return err
		default:
			granted = append(granted, name)
		}
	}

	if len(clusterRules) > 0 {
		name, err := i.bind(ctx, clusterWide, clusterRules)
		if err != nil {
			return err
		}
		granted = append(granted, name)
	}
	return i.revokeExcept(ctx, granted)
}

// Revoke deletes all of the identity's roles and bindings.
func (i Identity) Revoke(ctx context.Context) error { return i.revokeExcept(ctx, nil) }

func limitedToNames(rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	return slices.DeleteFunc(slices.Clone(rules), func(rule rbacv1.PolicyRule) bool {
		return len(rule.ResourceNames) == 0
	})
}

// bind creates a ClusterRole with the rules and a binding to it, and returns the name that both have.
//
// The name contains a hash of the rules, so a ClusterRole never changes. If it could change, a namespace
// administrator could bind it while it grants little, and gain every permission that is added later.
func (i Identity) bind(ctx context.Context, namespace string, rules []rbacv1.PolicyRule) (string, error) {
	encoded, _ := json.Marshal(rules) // Rules hold only strings, so encoding cannot fail.
	name := v1alpha1.Manager + "-" + i.InstanceID + "-" + names.Hash(namespace, string(encoded))

	// The binding comes first, so that a namespace which cannot hold it leaves no unused ClusterRole behind.
	if err := i.ensure(ctx, i.newBinding(namespace, name)); err != nil {
		return "", err
	}
	role := &rbacv1.ClusterRole{ObjectMeta: i.objectMeta(clusterWide, name), Rules: rules}
	return name, i.ensure(ctx, role)
}

func (i Identity) newBinding(namespace, name string) client.Object {
	objectMeta := i.objectMeta(namespace, name)
	roleRef := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: i.Namespace, Name: i.serviceAccountName()}}

	if namespace == clusterWide {
		return &rbacv1.ClusterRoleBinding{ObjectMeta: objectMeta, RoleRef: roleRef, Subjects: subjects}
	}
	return &rbacv1.RoleBinding{ObjectMeta: objectMeta, RoleRef: roleRef, Subjects: subjects}
}

func (i Identity) objectMeta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace:   namespace,
		Name:        name,
		Labels:      map[string]string{owned.Label: v1alpha1.Manager, v1alpha1.InstanceLabel: i.InstanceID},
		Annotations: map[string]string{v1alpha1.OwnerAnnotation: i.Owner},
	}
}

// ensure creates the object unless it is in the cache. If the object exists but is not in the cache,
// which happens when its label was removed, ensure overwrites it.
func (i Identity) ensure(ctx context.Context, object client.Object) error {
	cached := object.DeepCopyObject().(client.Object)
	if err := i.Client.Get(ctx, client.ObjectKeyFromObject(object), cached); !apierrors.IsNotFound(err) {
		return err
	}
	if err := i.Client.Create(ctx, object); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return i.Client.Update(ctx, object)
}

// revokeExcept deletes the identity's roles and bindings, except the ones that are named in keep.
func (i Identity) revokeExcept(ctx context.Context, keep []string) error {
	deleteUnlessKept := func(item runtime.Object) error {
		object := item.(client.Object)
		if slices.Contains(keep, object.GetName()) {
			return nil
		}
		return client.IgnoreNotFound(i.Client.Delete(ctx, object))
	}

	var errs []error
	lists := []client.ObjectList{&rbacv1.RoleBindingList{}, &rbacv1.ClusterRoleBindingList{}, &rbacv1.ClusterRoleList{}}
	for _, list := range lists {
		if err := i.Client.List(ctx, list, client.MatchingLabels{v1alpha1.InstanceLabel: i.InstanceID}); err != nil {
			errs = append(errs, err)
			continue
		}
		errs = append(errs, meta.EachListItem(list, deleteUnlessKept))
	}
	return errors.Join(errs...)
}
