package store

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// cosiTenant creates COSI's objects in one namespace, and a class of their own for each.
type cosiTenant struct {
	tenant
	controller standInController
}

// newCOSITenant starts a Garage that the driver may use. The first call also shows that the store works while the
// driver waits for COSI's CRDs, because the GarageCluster has to be ready before they are installed.
func newCOSITenant(t *testing.T) cosiTenant {
	f := newFixture(t)
	testenv.Check(t, installCOSI())
	f.owner().addGrant("cosi", fromTheDriver)
	return cosiTenant{tenant: f.newGuest(), controller: standInController{t}}
}

const fromTheDriver = "from: [{kind: GarageBucket, namespace: " + harness.ReleaseNamespace + "}, " +
	"{kind: GarageKey, namespace: " + harness.ReleaseNamespace + "}]"

// neighbour returns a tenant in another namespace, who uses the same Garage.
func (t cosiTenant) neighbour() cosiTenant {
	return cosiTenant{tenant: t.newGuest(), controller: t.controller}
}

func (t cosiTenant) add(kind, namespace, name, spec string) cosiObject {
	t.Helper()
	const manifest = "{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}}"
	return cluster.AddYAML(t.T, namespace, fmt.Sprintf(manifest, cosiAPI, kind, name, spec))
}

// driverSpec returns the fields that select the driver and the fixture's Garage, with further parameters.
func (t cosiTenant) driverSpec(parameters string) string {
	return fmt.Sprintf("driverName: garage.rajsingh.info, parameters: {clusterRef: garage, clusterNamespace: %s, %s}",
		t.fixture.namespace, parameters)
}

// claim creates a BucketClaim, and returns its Bucket.
func (t cosiTenant) claim(name, policy, parameters string) cosiObject {
	class := t.add("BucketClass", "", harness.Name(t.T), "deletionPolicy: "+policy+", "+t.driverSpec(parameters))
	claim := t.add("BucketClaim", t.namespace, name, "protocols: [S3], bucketClassName: "+class.GetName())
	return t.controller.provision(claim)
}

// claimExisting creates a Bucket for an existing bucket, and a BucketClaim for it. It returns the Bucket.
func (t cosiTenant) claimExisting(name, bucketID string) cosiObject {
	spec := fmt.Sprintf("deletionPolicy: Retain, existingBucketID: '%s', bucketClaimRef: {namespace: %s, name: %s}, %s",
		bucketID, t.namespace, name, t.driverSpec(""))
	bucket := t.add("Bucket", "", harness.Name(t.T), spec)
	t.add("BucketClaim", t.namespace, name, "existingBucketName: "+bucket.GetName())
	return bucket
}

// access creates a BucketAccess and hands it to the driver. Each claim is given as "NAME MODE SECRET".
func (t cosiTenant) access(name string, claims ...string) cosiObject {
	t.Helper()
	class := t.add("BucketAccessClass", "", harness.Name(t.T), "authenticationType: Key, "+t.driverSpec(""))
	var entries []string
	for _, claim := range claims {
		fields := strings.Fields(claim)
		entries = append(entries,
			fmt.Sprintf("{bucketClaimName: %s, accessMode: %s, accessSecretName: %s}", fields[0], fields[1], fields[2]))
	}

	// The driver's types have no serviceAccountName.
	access := t.add("BucketAccess", t.namespace, name, fmt.Sprintf(
		"protocol: S3, serviceAccountName: app, bucketAccessClassName: %s, bucketClaims: [%s]",
		class.GetName(), strings.Join(entries, ", ")))
	t.controller.handOver(access)
	return access
}

// cosiClient is an S3 client for one bucket.
type cosiClient struct {
	harness.S3
	t      *testing.T
	bucket string
}

// openCOSI waits until an access is ready, and returns a client that is configured from one of its Secrets alone.
func openCOSI(t *testing.T, access cosiObject, secretName string) cosiClient {
	t.Helper()
	cluster.AwaitField(t, access, "status.readyToUse", "true")
	secret := cluster.Secret(t, access.GetNamespace(), secretName)
	options := harness.NewS3(map[string]string{
		"endpoint":          secret["COSI_S3_ENDPOINT"],
		"region":            secret["COSI_S3_REGION"],
		"access-key-id":     secret["COSI_S3_ACCESS_KEY_ID"],
		"secret-access-key": secret["COSI_S3_ACCESS_SECRET_KEY"],
	}, "").Options()
	// An idle connection would delay Garage's shutdown by ten seconds.
	options.HTTPClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	return cosiClient{t: t, bucket: secret["COSI_S3_BUCKET_ID"], S3: harness.S3{Client: s3.New(options)}}
}

const cosiObjectKey, cosiObjectContent = "report", "content"

func (c cosiClient) write() error {
	return c.Put(c.t.Context(), c.bucket, cosiObjectKey, []byte(cosiObjectContent))
}

func (c cosiClient) read() error {
	data, err := c.Read(c.t.Context(), c.bucket, cosiObjectKey)
	if err == nil && string(data) != cosiObjectContent {
		return fmt.Errorf("read %q, want %q", data, cosiObjectContent)
	}
	return err
}

// awaitRefusal waits until Garage no longer lets the client read.
func (c cosiClient) awaitRefusal() {
	c.t.Helper()
	testenv.Eventually(c.t, func() error {
		if err := c.read(); err == nil || !strings.Contains(err.Error(), "403") {
			return errors.Join(errors.New("a read was not refused"), err)
		}
		return nil
	})
}

// awaitCOSIError waits until an object is not ready, with an error that contains part.
func awaitCOSIError(t *testing.T, object cosiObject, part string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		testenv.Check(t, cluster.Get(t.Context(), client.ObjectKeyFromObject(object), object))
		notReady := harness.Field(object, "status.readyToUse") == "false"
		if !notReady || !strings.Contains(harness.Field(object, "status.error.message"), part) {
			return fmt.Errorf("%s has the status %v, want an error with %q", object.GetName(), object.Object["status"], part)
		}
		return nil
	})
}

// childOf returns the GarageBucket of a Bucket, or the GarageKey of a BucketAccess.
func childOf(owner cosiObject) *unstructured.Unstructured {
	kind := map[string]string{"Bucket": "GarageBucket", "BucketAccess": "GarageKey"}[owner.GetKind()]
	return harness.Named(apiV1beta1, kind, harness.ReleaseNamespace, "cosi-"+string(owner.GetUID()))
}
