package catalogprobe

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/kube/secretgen"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
)

// createTimeout allows for generating RSA keys under a low CPU limit.
const createTimeout = 2 * time.Minute

var errInvalidSecret = errors.New("delete it, and the dispatcher creates a new one")

// Secret locates the Secret with the catalog's certificate and the key that signs the Jobs' tokens.
type Secret struct {
	Client corev1client.SecretInterface
	Name   string
	// MatcherName, if set, names the matcher's Secret, which is derived from this one.
	MatcherName string
	// Owners returns the owners of a new Secret.
	Owners func(context.Context) ([]metav1.OwnerReference, error)
}

// read creates the Secret if it is missing. Every probe reads it, so deleting it replaces the certificate and the key.
func (s Secret) read(ctx context.Context) (*jobspec.Catalog, error) {
	getCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	secret, err := s.Client.Get(getCtx, s.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		createCtx, cancel := context.WithTimeout(ctx, createTimeout)
		defer cancel()
		secret, err = s.create(createCtx)
	}
	if err != nil {
		return nil, fmt.Errorf("reading or creating the Secret %s: %w", s.Name, err)
	}

	catalog := &jobspec.Catalog{
		Certificate: secret.Data[corev1.TLSCertKey],
		SigningKey:  secret.Data[catalogupload.SigningKey],
	}
	_, keyErr := catalogupload.Sign(catalogupload.Grant{}, catalog.SigningKey, time.Time{})
	_, certificateErr := catalogupload.NewClient("", catalog.Certificate, "")
	if err := errors.Join(keyErr, certificateErr); err != nil {
		return nil, fmt.Errorf("the Secret %s is invalid: %w; %w", s.Name, err, errInvalidSecret)
	}
	return catalog, nil
}

func (s Secret) create(ctx context.Context) (*corev1.Secret, error) {
	meta, err := s.newMeta(ctx, s.Name)
	if err != nil {
		return nil, err
	}
	return secretgen.GetOrCreate(ctx, s.Client, meta, catalogupload.NewSecretData)
}

func (s Secret) newMeta(ctx context.Context, name string) (metav1.ObjectMeta, error) {
	owners, err := s.Owners(ctx)
	labels := map[string]string{names.PartOfLabel: names.PartOf}
	return metav1.ObjectMeta{Name: name, Labels: labels, OwnerReferences: owners}, err
}
