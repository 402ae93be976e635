package jobspec

import (
	"errors"
	"path"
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

// catalogSecretData returns the Job's tokens and the catalog's certificate, or nil if there is no catalog.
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
	var cacheGrant catalogupload.CacheGrant
	if request.Grants != nil {
		cacheGrant.Tenant = t.Owner.Namespace
	}

	expiresAt := request.Now.Add(timeout + tokenMargin)
	token, err := catalogupload.Sign(grant, request.Catalog.SigningKey, expiresAt)
	cacheToken, cacheErr := catalogupload.SignCacheToken(cacheGrant, request.Catalog.SigningKey, expiresAt)
	return map[string][]byte{
		catalogupload.TokenKey:       []byte(token),
		catalogupload.CacheTokenKey:  []byte(cacheToken),
		catalogupload.CertificateKey: request.Catalog.Certificate,
	}, errors.Join(err, cacheErr)
}

func (p podBuilder) addCatalogToken(upload *corev1.Container) {
	p.addToken(upload, task.CatalogDir, catalogupload.TokenKey)
}

func (p podBuilder) addCacheToken(puller *corev1.Container) {
	p.addToken(puller, task.CacheTokenDir, catalogupload.CacheTokenKey)
}

// addToken mounts one of the Job's tokens, with the catalog's certificate.
func (p podBuilder) addToken(c *corev1.Container, dir, key string) {
	if p.request.Catalog == nil {
		return
	}
	p.mount(c, corev1.VolumeMount{Name: path.Base(dir), MountPath: dir, ReadOnly: true}, corev1.VolumeSource{
		Secret: &corev1.SecretVolumeSource{
			SecretName: p.request.jobName() + catalogSecretSuffix,
			Items: []corev1.KeyToPath{
				{Key: key, Path: key},
				{Key: catalogupload.CertificateKey, Path: catalogupload.CertificateKey},
			},
		},
	})
}
