package harness

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// User is the user name in all registry credentials that tests create.
const User = "me"

// DockerConfig returns a Docker config.json with credentials for one registry or repository.
func DockerConfig(scope, password string) string {
	return fmt.Sprintf(`{"auths":{%q:{"username":%q,"password":%q}}}`, scope, User, password)
}

// NewPullSecret returns an image pull Secret with credentials for one registry or repository.
func NewPullSecret(namespace, name, scope, password string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Type:       corev1.SecretTypeDockerConfigJson,
		StringData: map[string]string{corev1.DockerConfigJsonKey: DockerConfig(scope, password)},
	}
}

// AwaitSecrets waits until the scan's Jobs have exactly count Secrets, each owned by its Job.
func (c *Cluster) AwaitSecrets(t testing.TB, scan *kusari.NamespaceScan, count int) []corev1.Secret {
	t.Helper()
	var list corev1.SecretList
	testenv.Eventually(t, func() error {
		testenv.Check(t, c.List(t.Context(), &list, ownedBy(scan)))
		for _, secret := range list.Items {
			if len(secret.OwnerReferences) == 0 || secret.OwnerReferences[0].Kind != "Job" {
				return fmt.Errorf("%s has no owner", secret.Name)
			}
		}
		if len(list.Items) != count {
			return fmt.Errorf("%s has %d Secrets, want %d", scan.Name, len(list.Items), count)
		}
		return nil
	})
	return list.Items
}
