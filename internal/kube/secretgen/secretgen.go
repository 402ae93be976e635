// Package secretgen creates Secrets with generated contents, such as passwords and certificates. A Helm chart cannot
// do that reliably, because every rendering would generate new values.
package secretgen

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// Data is the type of a Secret's data.
type Data = map[string][]byte

// GetOrCreate returns the Secret if it exists, and otherwise creates it with the data from generate. If several
// replicas race to create it, they all get the Secret of the one that succeeded.
func GetOrCreate(
	ctx context.Context, secrets corev1client.SecretInterface, meta metav1.ObjectMeta, generate func() (Data, error),
) (*corev1.Secret, error) {
	secret, err := secrets.Get(ctx, meta.Name, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		return secret, err
	}

	data, err := generate()
	if err != nil {
		return nil, err
	}
	secret, err = secrets.Create(ctx, &corev1.Secret{ObjectMeta: meta, Data: data}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return secrets.Get(ctx, meta.Name, metav1.GetOptions{})
	}
	return secret, err
}
