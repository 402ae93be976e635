package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/google/go-containerregistry/pkg/crane"

	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// save stores the SBOM under its checksum, and says where.
func save(ctx context.Context, image messages.ImageData) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 25*time.Second)
	defer cancel()
	body, err := open(ctx, image.Location)
	if err != nil {
		return "", err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	if err != nil {
		return "", err
	}
	sum := fmt.Sprintf("%x", sha256.Sum256(data))
	file := filepath.Join(*out, sum+".json")
	if err := errors.Join(os.MkdirAll(*out, 0o755), os.WriteFile(file, data, 0o644)); err != nil {
		return "", err
	}
	if "sha256:"+sum != image.Checksum {
		return file + " (the checksum differs: a rescan may have replaced it)", nil
	}
	return file, nil
}

// open uses the usual credentials: the AWS_* variables for S3, and Docker's config for a registry.
func open(ctx context.Context, location string) (io.ReadCloser, error) {
	scheme, rest, _ := strings.Cut(location, "://")
	place, name, _ := strings.Cut(rest, "/")
	switch scheme {
	case "pvc":
		if *volume == "" {
			return nil, fmt.Errorf("mount the claim %s, and name its directory with -volume", place)
		}
		return os.OpenInRoot(*volume, name)
	case "s3":
		settings, err := config.LoadDefaultConfig(ctx)
		if err != nil {
			return nil, err
		}
		client := s3.NewFromConfig(settings, func(o *s3.Options) {
			o.UsePathStyle, o.DisableLogOutputChecksumValidationSkipped = o.BaseEndpoint != nil, true
		})
		object, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &place, Key: &name})
		if err != nil {
			return nil, err
		}
		return object.Body, nil
	case "oci":
		artifact, err := crane.Pull(rest, crane.WithContext(ctx))
		if err != nil {
			return nil, err
		}
		layers, err := artifact.Layers()
		if err != nil || len(layers) != 1 {
			return nil, errors.Join(errors.New("it is not an artifact of one layer"), err)
		}
		return layers[0].Compressed()
	}
	return nil, fmt.Errorf("the store %q is not known", scheme)
}
