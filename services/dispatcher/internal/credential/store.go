package credential

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// ForStore returns the part of an output's Secret that its store reads. An S3 Secret becomes the
// environment of a container, so any other key in it could redirect that.
func ForStore(destination output.Destination, secret *corev1.Secret) (map[string][]byte, error) {
	data := map[string][]byte{}
	if destination.Type == kusari.OutputS3 {
		for _, key := range output.S3Keys {
			if value, ok := secret.Data[key]; ok {
				data[key] = value
			}
		}
		if len(data) == 0 {
			return nil, errors.New("it holds no S3 key; add AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
		}
		return data, nil
	}
	ring, err := keyring.FromSecret(secret.Data)
	if err != nil {
		return nil, err
	}
	host := registries.Host(destination.Root)
	if ring = ring.For(destination.Root); len(ring) == 0 {
		return nil, fmt.Errorf("it has no login for %s; add one", host)
	}
	data[corev1.DockerConfigJsonKey] = ring[0].DockerConfig(host)
	return data, nil
}
