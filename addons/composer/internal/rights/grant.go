package rights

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

// Identity is an instance's: a ServiceAccount's name in the installation's namespace. There is no
// such object, so there can be no token for it.
type Identity struct {
	// Client's cache holds the composer's RBAC objects.
	Client       client.Client
	Installation string
	// ID is the value of the instance's label, and Owner that of its annotation.
	ID, Owner string
}

func (i Identity) account() string { return "composition-" + i.ID }

// User is the name to impersonate.
func (i Identity) User() string { return "system:serviceaccount:" + i.Installation + ":" + i.account() }

// Set gives the identity exactly what it needs.
//
// Rules are in ClusterRoles that are named by their content, and never change. If they could, a
// namespace's administrator might bind one while it was weak, and keep it once it had grown.
func (i Identity) Set(ctx context.Context, need Need) error {
	var wanted []string
	everywhere := need[""]
	for _, namespace := range slices.Sorted(maps.Keys(need)) {
		if namespace == "" {
			continue
		}
		name, err := i.grant(ctx, namespace, need[namespace])
		// A namespace that the release is about to make, or that is being deleted, can hold no binding.
		if apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			everywhere = slices.Concat(everywhere, slices.DeleteFunc(slices.Clone(need[namespace]), func(rule rbacv1.PolicyRule) bool { return len(rule.ResourceNames) == 0 }))
			continue
		} else if err != nil {
			return err
		}
		wanted = append(wanted, name)
	}
	if len(everywhere) > 0 {
		name, err := i.grant(ctx, "", everywhere)
		if wanted = append(wanted, name); err != nil {
			return err
		}
	}
	return i.keepOnly(ctx, wanted)
}

func (i Identity) grant(ctx context.Context, namespace string, rules []rbacv1.PolicyRule) (name string, err error) {
	content, _ := json.Marshal(rules) // strings always encode
	name = v1alpha1.Manager + "-" + i.ID + "-" + names.Hash(namespace, string(content))
	named := func(namespace string) metav1.ObjectMeta {
		return metav1.ObjectMeta{
			Namespace: namespace, Name: name, Labels: map[string]string{owned.Label: v1alpha1.Manager, v1alpha1.InstanceLabel: i.ID},
			Annotations: map[string]string{v1alpha1.OwnerAnnotation: i.Owner},
		}
	}
	role := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: i.Installation, Name: i.account()}}
	var binding client.Object = &rbacv1.RoleBinding{ObjectMeta: named(namespace), RoleRef: role, Subjects: subjects}
	if namespace == "" {
		binding = &rbacv1.ClusterRoleBinding{ObjectMeta: named(""), RoleRef: role, Subjects: subjects}
	}
	if err := i.ensure(ctx, binding); err != nil {
		return "", err
	}
	return name, i.ensure(ctx, &rbacv1.ClusterRole{ObjectMeta: named(""), Rules: rules})
}

// ensure replaces an object that has lost its label, and so is not in the cache.
func (i Identity) ensure(ctx context.Context, object client.Object) error {
	err := i.Client.Get(ctx, client.ObjectKeyFromObject(object), object.DeepCopyObject().(client.Object))
	if !apierrors.IsNotFound(err) {
		return err
	} else if err = i.Client.Create(ctx, object); apierrors.IsAlreadyExists(err) {
		return i.Client.Update(ctx, object)
	}
	return err
}

func (i Identity) keepOnly(ctx context.Context, wanted []string) (err error) {
	for _, list := range []client.ObjectList{&rbacv1.RoleBindingList{}, &rbacv1.ClusterRoleBindingList{}, &rbacv1.ClusterRoleList{}} {
		err = errors.Join(err, i.Client.List(ctx, list, client.MatchingLabels{v1alpha1.InstanceLabel: i.ID}), meta.EachListItem(list, func(item runtime.Object) error {
			if object := item.(client.Object); !slices.Contains(wanted, object.GetName()) {
				return client.IgnoreNotFound(i.Client.Delete(ctx, object))
			}
			return nil
		}))
	}
	return err
}
