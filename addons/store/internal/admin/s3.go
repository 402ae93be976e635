package admin

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// S3 calls Garage's S3 API, for the settings that the admin API of Garage 2.2 lacks.
type S3 struct {
	Endpoint string
	Region   string
	Key      Credentials
}

// SetLifecycle replaces a bucket's lifecycle rules with an XML LifecycleConfiguration. Nil removes them.
func (s S3) SetLifecycle(ctx context.Context, alias string, configuration []byte) error {
	method, call := http.MethodPut, "PutBucketLifecycleConfiguration"
	if configuration == nil {
		method, call = http.MethodDelete, "DeleteBucketLifecycle"
	}
	request, err := s.signedRequest(ctx, method, "/"+url.PathEscape(alias)+"?lifecycle", configuration)
	if err != nil {
		return err
	}

	response, err := httpClient.Do(request)
	if err != nil {
		return Client{Endpoint: s.Endpoint}.networkError(call, err)
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusMultipleChoices {
		return nil
	}

	// As in the admin API, only an error that names a region is from Garage, and may be quoted.
	var parsed struct{ Code, Message, Region string }
	err = xml.NewDecoder(io.LimitReader(response.Body, maxResponseBytes)).Decode(&parsed)
	if err != nil || parsed.Region == "" {
		message := fmt.Sprintf("%s answered %d, and the response is not from Garage", s.Endpoint, response.StatusCode)
		return &Error{Call: call, Message: message}
	}
	return &Error{Call: call, Status: response.StatusCode, Code: parsed.Code, Message: parsed.Message}
}

func (s S3) signedRequest(ctx context.Context, method, path string, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.Endpoint+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Close = true

	bodyHash := fmt.Sprintf("%x", sha256.Sum256(body))
	request.Header.Set("X-Amz-Content-Sha256", bodyHash)
	key := aws.Credentials{AccessKeyID: s.Key.AccessKeyID, SecretAccessKey: s.Key.SecretAccessKey}
	return request, v4.NewSigner().SignHTTP(ctx, key, request, bodyHash, "s3", s.Region, time.Now())
}
