package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/google/go-containerregistry/pkg/crane"

	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// downloadTimeout is shorter than ackWait, so that NATS does not redeliver an event that is still being handled.
const downloadTimeout = 25 * time.Second

// saveSBOM downloads an SBOM into a file that is named by its checksum. It returns the text to print.
func saveSBOM(ctx context.Context, image messages.ImageData) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()

	body, err := openLocation(ctx, image)
	if err != nil {
		return "", err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	if err != nil {
		return "", err
	}

	checksum := fmt.Sprintf("%x", sha256.Sum256(data))
	file := filepath.Join(*outDir, checksum+".json")
	if err := os.MkdirAll(*outDir, 0o755); err != nil {
		return "", err
	}
	if err := os.WriteFile(file, data, 0o644); err != nil {
		return "", err
	}

	if "sha256:"+checksum != image.Checksum {
		return file + " (the checksum differs: it has been changed in the output)", nil
	}
	return file, nil
}

// openLocation opens catalog://..., pvc://NAME/PATH, s3://BUCKET/KEY or oci://REFERENCE.
func openLocation(ctx context.Context, image messages.ImageData) (io.ReadCloser, error) {
	scheme, address, _ := strings.Cut(image.Location, "://")
	switch scheme {
	case "catalog":
		return openFromCatalog(ctx, image.Checksum)
	case "pvc":
		return openFromPVC(address)
	case "s3":
		return openFromS3(ctx, address)
	case "oci":
		return openFromRegistry(ctx, address)
	}
	return nil, fmt.Errorf("unknown output type %q", scheme)
}

// openFromCatalog sends $CATALOG_TOKEN, which an exposed catalog needs and a port-forward does not.
func openFromCatalog(ctx context.Context, checksum string) (io.ReadCloser, error) {
	if *catalogURL == "" {
		return nil, errors.New("it is in the built-in store: pass the catalog's URL to -catalog")
	}
	url := strings.TrimSuffix(*catalogURL, "/") + "/api/v1/sboms/" + checksum
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	if token := os.Getenv("CATALOG_TOKEN"); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}

	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("the catalog answered %s", response.Status), response.Body.Close())
	}
	return response.Body, nil
}

func openFromPVC(address string) (io.ReadCloser, error) {
	pvc, path, _ := strings.Cut(address, "/")
	if *volumeDir == "" {
		return nil, fmt.Errorf("mount the PVC %s, and pass its directory to -volume", pvc)
	}
	return os.OpenInRoot(*volumeDir, path)
}

// openFromS3 uses the AWS SDK's default credentials, such as the AWS_* environment variables.
func openFromS3(ctx context.Context, address string) (io.ReadCloser, error) {
	awsConfig, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, err
	}
	client := s3.NewFromConfig(awsConfig, func(o *s3.Options) {
		// An S3-compatible server usually has no DNS name for each bucket.
		o.UsePathStyle = o.BaseEndpoint != nil
		o.DisableLogOutputChecksumValidationSkipped = true
	})

	bucket, key, _ := strings.Cut(address, "/")
	object, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: &key})
	if err != nil {
		return nil, err
	}
	return object.Body, nil
}

// openFromRegistry uses the credentials in Docker's configuration.
func openFromRegistry(ctx context.Context, reference string) (io.ReadCloser, error) {
	artifact, err := crane.Pull(reference, crane.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	layers, err := artifact.Layers()
	if err != nil {
		return nil, err
	}
	if len(layers) != 1 {
		return nil, fmt.Errorf("the artifact has %d layers, but an SBOM has one", len(layers))
	}
	// The layer is plain JSON. Compressed returns it as it is stored.
	return layers[0].Compressed()
}
