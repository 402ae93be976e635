package bootstrap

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

const (
	caBundleKey = "ca.crt"
	// maxPasswordBytes is the longest password that bcrypt supports.
	maxPasswordBytes = 72
)

// secretClient manages the Secrets of a NATS StatefulSet. Each is named after the owner, with a suffix.
type secretClient struct {
	client corev1client.SecretInterface
	// owner is part of the Helm release, so uninstalling the release garbage-collects the generated Secrets.
	owner *corev1.ServiceAccount
}

// getOrCreate never changes an existing Secret, so users can supply their own.
func (c secretClient) getOrCreate(
	ctx context.Context, suffix string, generate func() (secretgen.Data, error),
) (*corev1.Secret, error) {
	meta := metav1.ObjectMeta{
		Name:   c.owner.Name + "-" + suffix,
		Labels: map[string]string{names.PartOfLabel: names.PartOf},
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: "v1",
			Kind:       "ServiceAccount",
			Name:       c.owner.Name,
			UID:        c.owner.UID,
		}},
	}
	return secretgen.GetOrCreate(ctx, c.client, meta, generate)
}

// password returns a user's password. It generates one if the user has no Secret.
func (c secretClient) password(ctx context.Context, username string) (string, error) {
	secret, err := c.getOrCreate(ctx, username, func() (secretgen.Data, error) {
		return secretgen.Data{
			corev1.BasicAuthUsernameKey: []byte(username),
			corev1.BasicAuthPasswordKey: []byte(rand.Text()),
		}, nil
	})
	if err != nil {
		return "", err
	}

	password := strings.TrimSpace(string(secret.Data[corev1.BasicAuthPasswordKey]))
	if password == "" || len(password) > maxPasswordBytes {
		return "", fmt.Errorf("the Secret %s needs the key password, with 1 to %d bytes", secret.Name, maxPasswordBytes)
	}
	return password, nil
}

// publishCABundle copies the CA bundle into a Secret that has no private key, so that every client can mount it.
func (c secretClient) publishCABundle(ctx context.Context, caBundle []byte) error {
	data := secretgen.Data{caBundleKey: caBundle}
	secret, err := c.getOrCreate(ctx, "ca", func() (secretgen.Data, error) { return data, nil })
	if err != nil {
		return err
	}
	if bytes.Equal(secret.Data[caBundleKey], caBundle) {
		return nil
	}

	// Several servers may write the same bundle at once, so the update is unconditional.
	secret.ResourceVersion = ""
	secret.Data = data
	_, err = c.client.Update(ctx, secret, metav1.UpdateOptions{})
	return err
}
