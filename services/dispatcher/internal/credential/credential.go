// Package credential finds the credentials that one Job needs, and no others.
//
// The names of pull secrets and ServiceAccounts come with each image, from the watcher. Package jobcreator
// passes the matching credentials to package jobspec, which puts them in the Job's own Secrets.
// Every Secret is read by name with an uncached read, so the dispatcher needs no permission to list the
// Secrets of other namespaces, and does not keep them in memory.
package credential

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// AnyNamespace in Settings.Namespaces allows every namespace.
const AnyNamespace = "*"

// ErrNotAllowed means that an object is in a namespace that Settings.Namespaces does not list.
var ErrNotAllowed = errors.New("the chart's pullSecrets.namespaces does not list its namespace")

// Settings come from the chart's pullSecrets value.
type Settings struct {
	// Namespaces may be read, in addition to the release namespace.
	Namespaces []string
	// FallbackPullSecrets names Secrets in the release namespace to try for any image.
	FallbackPullSecrets []string
}

// Reader reads Secrets and ServiceAccounts. It remembers every answer, so use it for one reconcile only.
type Reader struct {
	apiReader        client.Reader
	releaseNamespace string
	settings         Settings
	secrets          map[client.ObjectKey]getResult
	serviceAccounts  map[client.ObjectKey]getResult
}

type getResult struct {
	object client.Object
	err    error
}

// NewReader returns a Reader that has read nothing yet.
func NewReader(apiReader client.Reader, releaseNamespace string, settings Settings) *Reader {
	return &Reader{
		apiReader:        apiReader,
		releaseNamespace: releaseNamespace,
		settings:         settings,
		secrets:          map[client.ObjectKey]getResult{},
		serviceAccounts:  map[client.ObjectKey]getResult{},
	}
}

// Secret returns a Secret. The caller must not modify it.
func (r *Reader) Secret(ctx context.Context, namespace, name string) (*corev1.Secret, error) {
	return getOnce(ctx, r, r.secrets, client.ObjectKey{Namespace: namespace, Name: name}, &corev1.Secret{})
}

// ServiceAccount returns a ServiceAccount in the release namespace. The caller must not modify it.
func (r *Reader) ServiceAccount(ctx context.Context, name string) (*corev1.ServiceAccount, error) {
	return r.serviceAccount(ctx, r.releaseNamespace, name)
}

func (r *Reader) serviceAccount(ctx context.Context, namespace, name string) (*corev1.ServiceAccount, error) {
	key := client.ObjectKey{Namespace: namespace, Name: name}
	return getOnce(ctx, r, r.serviceAccounts, key, &corev1.ServiceAccount{})
}

// getOnce reads an object into empty, unless results already has the answer for its key.
func getOnce[T client.Object](
	ctx context.Context, r *Reader, results map[client.ObjectKey]getResult, key client.ObjectKey, empty T,
) (T, error) {
	if !r.mayRead(key.Namespace) {
		return empty, ErrNotAllowed
	}
	result, ok := results[key]
	if !ok {
		result = getResult{object: empty, err: r.apiReader.Get(ctx, key, empty)}
		results[key] = result
	}
	return result.object.(T), result.err
}

func (r *Reader) mayRead(namespace string) bool {
	return namespace == r.releaseNamespace ||
		slices.Contains(r.settings.Namespaces, namespace) ||
		slices.Contains(r.settings.Namespaces, AnyNamespace)
}
