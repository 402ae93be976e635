package keys

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/kube/secretgen"
)

const caKey = "ca.crt"

type secrets struct {
	client corev1client.SecretInterface
	// owner goes when the chart is uninstalled, and takes with it the Secrets that were made here.
	owner *corev1.ServiceAccount
}

// ensure returns a Secret as it is, or creates it.
func (s secrets) ensure(ctx context.Context, suffix string, fresh func() (secretgen.Data, error)) (*corev1.Secret, error) {
	return secretgen.GetOrCreate(ctx, s.client, metav1.ObjectMeta{
		Name: s.owner.Name + "-" + suffix, Labels: map[string]string{names.PartOfLabel: names.PartOf},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ServiceAccount", Name: s.owner.Name, UID: s.owner.UID}},
	}, fresh)
}

func (s secrets) password(ctx context.Context, user string) (string, error) {
	secret, err := s.ensure(ctx, user, func() (secretgen.Data, error) {
		return secretgen.Data{corev1.BasicAuthUsernameKey: []byte(user), corev1.BasicAuthPasswordKey: []byte(rand.Text())}, nil
	})
	if err != nil {
		return "", err
	}
	// 72 bytes is all that bcrypt reads.
	password := strings.TrimSpace(string(secret.Data[corev1.BasicAuthPasswordKey]))
	if password == "" || len(password) > 72 {
		return "", fmt.Errorf("the Secret %s needs the key password, with 1 to 72 bytes", secret.Name)
	}
	return password, nil
}

// publish keeps the roots in a Secret that holds no key, for every client to mount.
func (s secrets) publish(ctx context.Context, roots []byte) error {
	data := secretgen.Data{caKey: roots}
	secret, err := s.ensure(ctx, "ca", func() (secretgen.Data, error) { return data, nil })
	if err != nil || bytes.Equal(secret.Data[caKey], roots) {
		return err
	}
	secret.Data, secret.ResourceVersion = data, ""
	_, err = s.client.Update(ctx, secret, metav1.UpdateOptions{})
	return err
}
