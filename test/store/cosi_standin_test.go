package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// These repeat the driver's constants, so that a misspelling there fails a test.
const (
	cosiAPI             = "objectstorage.k8s.io/v1alpha2"
	cosiProtection      = "objectstorage.k8s.io/protection"
	cosiCleanupFinished = "objectstorage.k8s.io/sidecar-cleanup-finished"
)

// cosiObject has no Go type, so that the tests do not depend on the driver's field names.
type cosiObject = *unstructured.Unstructured

// minimalCRD takes a kind, its plural and its scope. It accepts any field, but like COSI's own CRDs it rejects a
// status without readyToUse.
const minimalCRD = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: %[2]s.objectstorage.k8s.io
  annotations: {api-approved.kubernetes.io: "unapproved, a stand-in for tests"}
spec:
  group: objectstorage.k8s.io
  names: {kind: %[1]s, plural: %[2]s}
  scope: %[3]s
  versions:
    - name: v1alpha2
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [readyToUse]
              properties: {readyToUse: {type: boolean}}
`

// installCOSI installs the CRDs from the checkout in COSI_DIR, or else minimal ones. It first checks that the
// running store has asked for them.
var installCOSI = sync.OnceValue(func() error {
	err := testenv.Poll(testenv.Timeout, func() error {
		if !strings.Contains(cluster.Services["store"].Log(), "Install COSI's CRDs and controller") {
			return errors.New("the store has not logged that COSI's CRDs are missing")
		}
		return nil
	})
	if err != nil {
		return err
	}

	source := "--kustomize=" + filepath.Join(os.Getenv("COSI_DIR"), "client/config/crd")
	if os.Getenv("COSI_DIR") == "" {
		file := filepath.Join(cluster.Dir, "cosi-crds.yaml")
		source = "--filename=" + file
		if err := os.WriteFile(file, minimalCRDs(), 0o600); err != nil {
			return err
		}
	}
	if _, err := cluster.ControlPlane.Run("kubectl", "create", source); err != nil {
		return err
	}
	return cluster.ControlPlane.AwaitCRDs()
})

func minimalCRDs() []byte {
	crds := fmt.Appendf(nil, minimalCRD, "BucketClass", "bucketclasses", "Cluster")
	crds = fmt.Appendf(crds, minimalCRD, "BucketAccessClass", "bucketaccessclasses", "Cluster")
	crds = fmt.Appendf(crds, minimalCRD, "Bucket", "buckets", "Cluster")
	crds = fmt.Appendf(crds, minimalCRD, "BucketClaim", "bucketclaims", "Namespaced")
	return fmt.Appendf(crds, minimalCRD, "BucketAccess", "bucketaccesses", "Namespaced")
}

// standInController is a stand-in for COSI's central controller. A test calls each of its steps, and so decides
// the order of events. It validates nothing, which lets bad input reach the driver.
type standInController struct{ *testing.T }

func (c standInController) get(kind, namespace, name string) cosiObject {
	c.Helper()
	object := harness.Named(cosiAPI, kind, namespace, name)
	testenv.Check(c.T, cluster.Get(c.Context(), client.ObjectKeyFromObject(object), object))
	return object
}

func specOf(object cosiObject) map[string]any { return object.Object["spec"].(map[string]any) }

// bucketOf returns the Bucket that a claim is bound to.
func (c standInController) bucketOf(claim cosiObject) cosiObject {
	if name, ok := specOf(claim)["existingBucketName"].(string); ok {
		return c.get("Bucket", "", name)
	}
	return c.get("Bucket", "", "bc-"+string(claim.GetUID()))
}

// provision creates the Bucket of a claim from its class.
func (c standInController) provision(claim cosiObject) cosiObject {
	spec := specOf(c.get("BucketClass", "", harness.Field(claim, "spec.bucketClassName")))
	spec["protocols"] = specOf(claim)["protocols"]
	spec["bucketClaimRef"] = map[string]any{
		"namespace": claim.GetNamespace(),
		"name":      claim.GetName(),
		"uid":       string(claim.GetUID()),
	}

	bucket := harness.Named(cosiAPI, "Bucket", "", "bc-"+string(claim.GetUID()))
	bucket.Object["spec"] = spec
	cluster.Add(c.T, bucket)
	return bucket
}

// handOver waits for the Buckets of an access's claims, and then gives the access to the driver of its class.
func (c standInController) handOver(access cosiObject) {
	c.Helper()
	var accessed []any
	for _, entry := range specOf(access)["bucketClaims"].([]any) {
		claim := c.get("BucketClaim", access.GetNamespace(), entry.(map[string]any)["bucketClaimName"].(string))
		bucket := c.bucketOf(claim)
		cluster.AwaitField(c.T, bucket, "status.readyToUse", "true")
		accessed = append(accessed, map[string]any{
			"bucketClaimName": claim.GetName(),
			"bucketName":      bucket.GetName(),
			"bucketID":        harness.Field(bucket, "status.bucketID"),
		})
	}

	cluster.Edit(c.T, access, func() { controllerutil.AddFinalizer(access, cosiProtection) })
	class := specOf(c.get("BucketAccessClass", "", harness.Field(access, "spec.bucketAccessClassName")))
	access.Object["status"] = map[string]any{
		"readyToUse":         false,
		"accessedBuckets":    accessed,
		"driverName":         class["driverName"],
		"authenticationType": class["authenticationType"],
		"parameters":         class["parameters"],
	}
	testenv.Check(c.T, cluster.Status().Update(c.Context(), access))
}

// release waits until the driver hands back a deleted access, and then removes the controller's finalizer.
func (c standInController) release(access cosiObject) {
	c.Helper()
	testenv.Eventually(c.T, func() error {
		live := c.get("BucketAccess", access.GetNamespace(), access.GetName())
		if !isHandedBack(live) {
			return fmt.Errorf("the driver has not handed back the access: %v", live.Object["status"])
		}
		controllerutil.RemoveFinalizer(live, cosiProtection)
		return cluster.Update(c.Context(), live)
	})
	cluster.AwaitGone(c.T, access)
}

func isHandedBack(access cosiObject) bool {
	_, ok := access.GetAnnotations()[cosiCleanupFinished]
	return ok
}

func removeFinalizers(t *testing.T, object cosiObject) {
	patch := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))
	testenv.Check(t, cluster.Patch(t.Context(), object, patch))
}
