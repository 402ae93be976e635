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

// ForOutput returns the part of an output's Secret that a Job needs for its upload.
func ForOutput(destination output.Destination, secret *corev1.Secret) (map[string][]byte, error) {
	if destination.Type == kusari.OutputS3 {
		return s3Keys(secret)
	}
	return dockerConfig(destination.Root, secret)
}

// s3Keys copies only known keys. They become the environment of the upload container, where a key such as
// HTTPS_PROXY could redirect the upload.
func s3Keys(secret *corev1.Secret) (map[string][]byte, error) {
	data := map[string][]byte{}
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

// dockerConfig copies only the entry that best matches the repository.
func dockerConfig(repository string, secret *corev1.Secret) (map[string][]byte, error) {
	entries, err := keyring.FromSecret(secret.Data)
	if err != nil {
		return nil, err
	}
	host := registries.Host(repository)
	matching := entries.For(repository)
	if len(matching) == 0 {
		return nil, fmt.Errorf("it has no credentials for %s; add them", host)
	}
	return map[string][]byte{corev1.DockerConfigJsonKey: matching[0].DockerConfig(host)}, nil
}
