package harness

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// GarageObject is an object of any kind that the store add-on manages.
type GarageObject interface {
	client.Object
	State() (*meta.Summary, string)
}

// Garage creates a Garage object of type T from the flow-style YAML of its spec, and deletes it when the test ends.
func Garage[T any, P interface {
	*T
	GarageObject
}](t testing.TB, c *Cluster, namespace, name, spec string) P {
	t.Helper()
	object := P(new(T))
	kind := testenv.Must(c.GroupVersionKindFor(object))(t)
	const manifest = "apiVersion: %s\nkind: %s\nmetadata: {name: %s}\nspec: {%s}"
	c.AddYAML(t, namespace, fmt.Sprintf(manifest, kind.GroupVersion(), kind.Kind, name, spec))
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

// AwaitReason waits until the object's Ready condition has the reason, and a message that contains part.
func (c *Cluster) AwaitReason(t testing.TB, object GarageObject, reason, part string) {
	t.Helper()
	c.AwaitCondition(t, object, meta.ConditionReady, reason, part)
}

// AwaitReady waits until each object is ready.
func (c *Cluster) AwaitReady(t testing.TB, objects ...GarageObject) {
	t.Helper()
	for _, object := range objects {
		c.AwaitReason(t, object, "Reconciled", "")
	}
}

// S3 is an S3 client that never retries a request.
type S3 struct{ *s3.Client }

// NewS3 returns a client for the values of a GarageKey's Secret. A non-empty endpoint overrides the Secret's.
func NewS3(secret map[string]string, endpoint string) S3 {
	return S3{s3.New(s3.Options{
		BaseEndpoint: new(cmp.Or(endpoint, secret["endpoint"])),
		Region:       secret["region"],
		UsePathStyle: true,
		Retryer:      aws.NopRetryer{},
		Credentials:  credentials.NewStaticCredentialsProvider(secret["access-key-id"], secret["secret-access-key"], ""),
	})}
}

// Put stores an object.
func (s S3) Put(ctx context.Context, bucket, key string, data []byte) error {
	_, err := s.PutObject(ctx, &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: bytes.NewReader(data)})
	return err
}

// Read returns the content of an object.
func (s S3) Read(ctx context.Context, bucket, key string) ([]byte, error) {
	object, err := s.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: &key})
	if err != nil {
		return nil, err
	}
	defer object.Body.Close()
	return io.ReadAll(object.Body)
}
