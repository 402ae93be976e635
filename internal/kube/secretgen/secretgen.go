// Package secretgen makes the Secrets that a chart cannot, since each rendering would give new values.
package secretgen

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// Data is a Secret's.
type Data = map[string][]byte

// GetOrCreate returns one as it is, or creates it with fresh data. Of replicas that race, all get the winner's.
func GetOrCreate(ctx context.Context, secrets corev1client.SecretInterface, meta metav1.ObjectMeta, fresh func() (Data, error)) (*corev1.Secret, error) {
	secret, err := secrets.Get(ctx, meta.Name, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		return secret, err
	}
	data, err := fresh()
	if err != nil {
		return nil, err
	}
	if secret, err = secrets.Create(ctx, &corev1.Secret{ObjectMeta: meta, Data: data}, metav1.CreateOptions{}); apierrors.IsAlreadyExists(err) {
		return secrets.Get(ctx, meta.Name, metav1.GetOptions{})
	}
	return secret, err
}
