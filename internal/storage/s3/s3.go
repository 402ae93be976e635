// Package s3 implements output.Store with Amazon S3 or an S3-compatible server. Package storefactory
// constructs the store.
package s3

import (
	"bytes"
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
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
)

// refMetadata is the key of the user metadata that holds Object.Ref.
const refMetadata = "stocktake-ref"

// Store is one bucket.
type Store struct {
	client      *s3.Client
	destination output.Destination
	// secrets are removed from error messages.
	secrets []string
}

// Put implements output.Store. It does not use multipart uploads, so a failure leaves nothing behind.
func (s *Store) Put(ctx context.Context, object output.Object) error {
	err := s.put(ctx, object)
	// This is how a server without conditional writes rejects If-None-Match.
	if code := statusCode(err); object.Exclusive && (code == http.StatusNotImplemented || code == http.StatusBadRequest) {
		object.Exclusive = false
		err = s.put(ctx, object)
	}
	if err == nil {
		return nil
	}

	overwriteForbidden := s.forbidsOverwrite(ctx, object.Name, err)
	if overwriteForbidden {
		return output.WrapRefused(s.classify(err), statusCode(err))
	}
	return s.classify(err)
}

func (s *Store) put(ctx context.Context, object output.Object) error {
	input := s.putInput(object)
	_, err := s.client.PutObject(ctx, input)

	if requiresSHA256(err) {
		sum := sha256.Sum256(object.Data)
		input.Body = bytes.NewReader(object.Data)
		input.ContentMD5 = nil
		input.ChecksumSHA256 = new(base64.StdEncoding.EncodeToString(sum[:]))
		_, err = s.client.PutObject(ctx, input)
	}
	return err
}

// requiresSHA256 reports whether the server rejected a write because Content-MD5 is not enough for it.
func requiresSHA256(err error) bool {
	return statusCode(err) == http.StatusBadRequest && strings.Contains(strings.ToLower(err.Error()), "checksum")
}

var immutableMessage = regexp.MustCompile(`(?i)overwrit|retention|immutable|\bworm\b|object ?lock|already ?exists`)

// forbidsOverwrite distinguishes a bucket that protects existing objects from a bucket that accepts no writes
// at all, as after an access key is revoked or a KMS key is deleted.
func (s *Store) forbidsOverwrite(ctx context.Context, name string, err error) bool {
	if apiErr, ok := errors.AsType[smithy.APIError](err); ok && immutableMessage.MatchString(apiErr.Error()) {
		return true
	}
	switch statusCode(err) {
	case http.StatusConflict, http.StatusPreconditionFailed:
		return true
	case http.StatusForbidden, http.StatusMethodNotAllowed:
		return s.canCreate(ctx, name+"."+rand.Text())
	}
	return false
}

// canCreate tests the permission to create an object, without storing one. It sends a wrong checksum,
// which the server checks only after it has authorized the write.
func (s *Store) canCreate(ctx context.Context, name string) bool {
	probe := s.putInput(output.Object{Name: name, Data: []byte("probe")})
	probe.ContentMD5 = new(base64.StdEncoding.EncodeToString(make([]byte, md5.Size)))

	_, err := s.client.PutObject(ctx, probe)
	if apiErr, ok := errors.AsType[smithy.APIError](err); ok {
		return strings.HasSuffix(apiErr.ErrorCode(), "Digest") // BadDigest or InvalidDigest
	}
	return err == nil
}

func (s *Store) putInput(object output.Object) *s3.PutObjectInput {
	// Every server checks Content-MD5, and a bucket with Object Lock requires it.
	sum := md5.Sum(object.Data)
	input := &s3.PutObjectInput{
		Bucket:      &s.destination.Root,
		Key:         &object.Name,
		Body:        bytes.NewReader(object.Data),
		ContentType: new("application/json"),
		ContentMD5:  new(base64.StdEncoding.EncodeToString(sum[:])),
	}
	if object.Ref != "" {
		input.Metadata = map[string]string{refMetadata: object.Ref}
	}
	if object.Exclusive {
		input.IfNoneMatch = new("*")
	}
	if s.destination.KMSKeyID != "" {
		input.ServerSideEncryption = types.ServerSideEncryptionAwsKms
		input.SSEKMSKeyId = &s.destination.KMSKeyID
	}
	return input
}

// Open implements output.Store.
func (s *Store) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	object, err := s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.destination.Root, Key: &name})
	if err != nil {
		return nil, s.classifyRead(err)
	}
	return object.Body, nil
}

// Version implements output.Store.
func (s *Store) Version(ctx context.Context, name string) (string, error) {
	object, err := s.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &s.destination.Root, Key: &name})
	if err != nil {
		return "", s.classifyRead(err)
	}
	return aws.ToString(object.ETag), nil
}

// Ref implements output.Store.
func (s *Store) Ref(ctx context.Context, name string) (string, error) {
	object, err := s.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &s.destination.Root, Key: &name})
	if err != nil {
		return "", s.classifyRead(err)
	}
	return object.Metadata[refMetadata], nil
}

// invalidKeyMessage matches the 403 responses of Amazon S3 and Garage for credentials that allow nothing at all.
var invalidKeyMessage = regexp.MustCompile(`(?i)InvalidAccessKeyId|signature|no such key|expired|TooSkewed`)

func (s *Store) classifyRead(err error) error {
	failure := s.classify(err)
	if statusCode(err) == http.StatusForbidden && invalidKeyMessage.MatchString(failure.Error()) {
		return failure
	}
	return output.WrapRead(failure, statusCode(err))
}

func (s *Store) classify(err error) error {
	code := statusCode(err)
	if apiErr, ok := errors.AsType[smithy.APIError](err); ok {
		// Drop the request IDs, which would make the message differ on every try.
		err = fmt.Errorf("%d %s: %s", code, apiErr.ErrorCode(), apiErr.ErrorMessage())
	}
	return output.Classify(err, code, s.secrets)
}

// statusCode returns the HTTP status code of a failed request, or zero if there was no response.
func statusCode(err error) int {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}
