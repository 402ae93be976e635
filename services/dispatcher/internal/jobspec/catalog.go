package jobspec

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
)

// tokenMargin is how long a token outlasts its Job's timeout. The timeout counts only from the Job's start, and
// the catalog's clock may differ from the dispatcher's.
const tokenMargin = 15 * time.Minute

// Catalog holds what it takes to let a Job upload to the catalog. The signing key never enters a Job.
type Catalog struct {
	URL         string
	Certificate []byte
	SigningKey  []byte
}

// catalogSecretData returns the Job's token and the catalog's certificate, or nil if there is no catalog.
func catalogSecretData(request Request, timeout time.Duration) (map[string][]byte, error) {
	if request.Catalog == nil {
		return nil, nil
	}
	t := request.Task
	grant := catalogupload.Grant{
		Job:    request.jobName(),
		Scan:   t.Owner.Namespace + "/" + t.Owner.Name,
		Format: t.Format,
		Check:  t.Check,
	}
	if t.Previous != nil {
		grant.Previous = t.Previous.Checksum
	}
	token, err := catalogupload.Sign(grant, request.Catalog.SigningKey, request.Now.Add(timeout+tokenMargin))
	return map[string][]byte{
		catalogupload.TokenKey:       []byte(token),
		catalogupload.CertificateKey: request.Catalog.Certificate,
	}, err
}

func (p podBuilder) addCatalogToken(upload *corev1.Container) {
	if p.request.Catalog == nil {
		return
	}
	mount := corev1.VolumeMount{Name: "catalog-upload", MountPath: task.CatalogDir, ReadOnly: true}
	p.mount(upload, mount, corev1.VolumeSource{
		Secret: &corev1.SecretVolumeSource{SecretName: p.request.jobName() + catalogSecretSuffix},
	})
}
