// Package credential finds what a Job needs to log in, and no more. It reads each Secret by name
// and past the cache, so the dispatcher needs no right to list other namespaces' and holds none.
package credential

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// AnyNamespace stands for all of them in Settings.Namespaces.
const AnyNamespace = "*"

// maxLoginBytes keeps a Job's Secret well within the API server's limit.
const maxLoginBytes = 256 << 10

// ErrNotAllowed marks a namespace that Settings.Namespaces does not list.
var ErrNotAllowed = errors.New("the chart's pullSecrets.namespaces does not list its namespace")

// Settings are the installation's.
type Settings struct {
	// Namespaces may be read, beside the installation's own.
	Namespaces []string
	// Fallback names pull secrets in the installation's namespace.
	Fallback []string
}

// Reader remembers what it has read, so it is for one pass of admission.
type Reader struct {
	live      client.Reader
	namespace string
	settings  Settings
	secrets   memory[corev1.Secret]
	accounts  memory[corev1.ServiceAccount]
}

type memory[T any] map[client.ObjectKey]answer[T]

type answer[T any] struct {
	object *T
	err    error
}

// NewReader returns a reader for an installation in namespace.
func NewReader(live client.Reader, namespace string, settings Settings) *Reader {
	return &Reader{live: live, namespace: namespace, settings: settings, secrets: memory[corev1.Secret]{}, accounts: memory[corev1.ServiceAccount]{}}
}

func get[T any, P interface {
	*T
	client.Object
}](ctx context.Context, r *Reader, known memory[T], namespace, name string) (*T, error) {
	if namespace != r.namespace && !slices.Contains(r.settings.Namespaces, namespace) && !slices.Contains(r.settings.Namespaces, AnyNamespace) {
		return nil, ErrNotAllowed
	}
	key := client.ObjectKey{Namespace: namespace, Name: name}
	if _, ok := known[key]; !ok {
		object := new(T)
		known[key] = answer[T]{object, r.live.Get(ctx, key, P(object))}
	}
	return known[key].object, known[key].err
}

// Secret returns a Secret, which the caller must not change.
func (r *Reader) Secret(ctx context.Context, namespace, name string) (*corev1.Secret, error) {
	return get(ctx, r, r.secrets, namespace, name)
}

// Account returns a ServiceAccount of the installation's, which the caller must not change.
func (r *Reader) Account(ctx context.Context, name string) (*corev1.ServiceAccount, error) {
	return get(ctx, r, r.accounts, r.namespace, name)
}

// ForImage returns the logins that apply to the repositories: the pods', their ServiceAccounts' and
// then the fallback's. As for kubelet, a secret that cannot be used is passed over. hints say which were.
func (r *Reader) ForImage(ctx context.Context, pull stocktake.Pull, permit *statemsg.Grants, repositories []string) (logins keyring.Keyring, hints []string, err error) {
	names, unread, err := r.secretNames(ctx, pull, permit)
	if err != nil {
		return nil, nil, err
	}
	size := 0
	for _, full := range names {
		namespace, name, _ := strings.Cut(full, "/")
		secret, err := r.Secret(ctx, namespace, name)
		var ring keyring.Keyring
		switch {
		case err == nil:
			ring, err = keyring.FromSecret(secret.Data)
		case apierrors.IsNotFound(err):
			err = errors.New("it does not exist")
		case apierrors.IsForbidden(err):
			err = errors.New("the dispatcher may not read it")
		case !errors.Is(err, ErrNotAllowed):
			return nil, nil, fmt.Errorf("reading the pull secret %s: %w", full, err)
		}
		if err != nil && len(hints) < 3 {
			hints = append(hints, fmt.Sprintf("the pull secret %s was not used: %v", full, err))
		}
		for _, login := range ring.For(repositories...) {
			if more := len(fmt.Sprint(login)); !slices.Contains(logins, login) && size+more <= maxLoginBytes {
				logins, size = append(logins, login), size+more
			}
		}
	}
	if silent := len(logins)+len(hints) == 0; silent && len(unread) > 0 {
		hints = append(hints, fmt.Sprintf("the ServiceAccount %s was not read: %v", unread[0], ErrNotAllowed))
	} else if silent && len(names) > 0 {
		hints = append(hints, "no pull secret has a login for it")
	}
	return logins, hints, nil
}

// secretNames also returns the ServiceAccounts that it was not allowed to read.
func (r *Reader) secretNames(ctx context.Context, pull stocktake.Pull, permit *statemsg.Grants) (names, unread []string, err error) {
	add := func(namespace, name string) {
		if full := namespace + "/" + name; len(validation.IsDNS1123Subdomain(name)) == 0 && !slices.Contains(names, full) {
			names = append(names, full)
		}
	}
	names = slices.Clone(pull.Secrets)
	for _, full := range pull.ServiceAccounts {
		namespace, name, _ := strings.Cut(full, "/")
		switch account, err := get(ctx, r, r.accounts, namespace, name); {
		case err == nil:
			for _, secret := range account.ImagePullSecrets {
				add(namespace, secret.Name)
			}
		case errors.Is(err, ErrNotAllowed):
			unread = append(unread, full)
		case !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err):
			return nil, nil, fmt.Errorf("reading the ServiceAccount %s: %w", full, err)
		}
	}
	for _, name := range r.settings.Fallback {
		if permit == nil || slices.Contains(permit.FallbackPullSecrets, name) {
			add(r.namespace, name)
		}
	}
	return names, unread, nil
}
