// Package s3 stores SBOMs as objects in Amazon S3, or in a store that speaks its protocol.
package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Store is one bucket.
type Store struct {
	client      *s3.Client
	destination output.Destination
	secrets     []string
}

// New returns the destination's store. secret looks up a key of its Secret.
func New(ctx context.Context, destination output.Destination, secret func(key string) string) (*Store, error) {
	value := func(amazon, garage string) string { return strings.TrimSpace(cmp.Or(secret(amazon), secret(garage))) }
	id, key := value("AWS_ACCESS_KEY_ID", "access-key-id"), value("AWS_SECRET_ACCESS_KEY", "secret-access-key")
	token := value("AWS_SESSION_TOKEN", "session-token")
	options := []func(*config.LoadOptions) error{config.WithRegion(destination.Region)}
	switch {
	case destination.CloudIdentity: // the SDK finds the role that the cluster has given the pod
	case id == "" || key == "":
		return nil, lacksKeys(destination)
	default:
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(id, key, token)))
	}
	settings, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, report.Permanent(stocktake.ReasonUploadFailed, "setting up the S3 client: %v", err)
	}
	keys, err := settings.Credentials.Retrieve(ctx)
	if err != nil {
		return nil, report.Permanent(stocktake.ReasonUploadFailed, "the pod has no AWS role; give its ServiceAccount one: %v", err)
	}
	client := s3.NewFromConfig(settings, func(o *s3.Options) {
		// A Secret that was written for the aws command may hold the endpoint, as a GarageKey's does.
		if endpoint := cmp.Or(destination.Endpoint, value("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"), value("endpoint", "endpoint")); endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
		o.DisableLogOutputChecksumValidationSkipped = true
		o.UsePathStyle = ptr.Deref(destination.PathStyle, o.BaseEndpoint != nil)
		// The default sends a checksum as a trailer, which many compatible stores refuse.
		o.RequestChecksumCalculation, o.ResponseChecksumValidation = aws.RequestChecksumCalculationWhenRequired, aws.ResponseChecksumValidationWhenRequired
	})
	return &Store{client: client, destination: destination, secrets: []string{keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken}}, nil
}

func lacksKeys(destination output.Destination) error {
	if vault := destination.Vault; vault != nil {
		return report.Permanent(stocktake.ReasonUploadFailed, "output.vault.path is %s: it needs the fields access_key and secret_key, or those of an S3 Secret", vault.Path)
	}
	return report.Permanent(stocktake.ReasonUploadFailed,
		"the Secret %s needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or access-key-id and secret-access-key", destination.Secret)
}

// Put implements output.Store. It is one request, so a failure leaves no part behind.
func (s *Store) Put(ctx context.Context, object output.Object) error {
	input := s.input(object)
	_, err := s.client.PutObject(ctx, input)
	if status(err) == http.StatusBadRequest && strings.Contains(strings.ToLower(err.Error()), "checksum") {
		newer := sha256.Sum256(object.Data)
		input.Body, input.ContentMD5, input.ChecksumSHA256 = bytes.NewReader(object.Data), nil, new(base64.StdEncoding.EncodeToString(newer[:]))
		_, err = s.client.PutObject(ctx, input)
	}
	switch {
	case err == nil:
		return nil
	case s.refusesOverwrite(ctx, object.Name, err):
		return output.WrapRefused(s.classify(err), status(err))
	}
	return s.classify(err)
}

var locked = regexp.MustCompile(`(?i)overwrit|retention|immutable|\bworm\b|object ?lock|already ?exists`)

// refusesOverwrite tells a store that keeps what it has from one that takes no write at all, as
// after a key is revoked or a KMS key deleted.
func (s *Store) refusesOverwrite(ctx context.Context, name string, err error) bool {
	answer, ok := errors.AsType[smithy.APIError](err)
	switch code := status(err); {
	case code == http.StatusConflict, code == http.StatusPreconditionFailed, ok && locked.MatchString(answer.Error()):
		return true
	case code != http.StatusForbidden && code != http.StatusMethodNotAllowed:
		return false
	}
	// A write to a new name with a wrong checksum stores nothing, and gets that far only if it is allowed.
	probe := s.input(output.Object{Name: name + "." + rand.Text(), Data: []byte("probe")})
	probe.ContentMD5 = new(base64.StdEncoding.EncodeToString(make([]byte, md5.Size)))
	_, err = s.client.PutObject(ctx, probe)
	answer, ok = errors.AsType[smithy.APIError](err)
	return err == nil || ok && strings.HasSuffix(answer.ErrorCode(), "Digest")
}

func (s *Store) input(object output.Object) *s3.PutObjectInput {
	// Every store checks Content-MD5, and a bucket with Object Lock demands it.
	sum := md5.Sum(object.Data)
	input := &s3.PutObjectInput{
		Bucket: &s.destination.Root, Key: &object.Name, Body: bytes.NewReader(object.Data),
		ContentType: new("application/json"), ContentMD5: new(base64.StdEncoding.EncodeToString(sum[:])),
	}
	if s.destination.KMSKeyID != "" {
		input.ServerSideEncryption, input.SSEKMSKeyId = types.ServerSideEncryptionAwsKms, &s.destination.KMSKeyID
	}
	return input
}

// Open implements output.Store.
func (s *Store) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	object, err := s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.destination.Root, Key: &name})
	if err != nil {
		return nil, output.WrapNotFound(s.classify(err), status(err))
	}
	return object.Body, nil
}

// Version implements output.Store.
func (s *Store) Version(ctx context.Context, name string) (string, error) {
	object, err := s.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &s.destination.Root, Key: &name})
	if err != nil {
		return "", output.WrapNotFound(s.classify(err), status(err))
	}
	return aws.ToString(object.ETag), nil
}

func (s *Store) classify(err error) error {
	code := status(err)
	if answer, ok := errors.AsType[smithy.APIError](err); ok { // without the request IDs, which change with each try
		err = fmt.Errorf("%d %s: %s", code, answer.ErrorCode(), answer.ErrorMessage())
	}
	return output.Classify(err, code, s.secrets)
}

func status(err error) int {
	if answer, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		return answer.HTTPStatusCode()
	}
	return 0
}
