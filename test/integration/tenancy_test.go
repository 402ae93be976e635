package integration

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/storage/sbomreader"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// newTenant returns a namespace, and a client with only what the chart adds to the roles view and edit there.
func newTenant(t *testing.T, in *rig.Rig) (string, *harness.Cluster) {
	namespace := in.Namespace(t)
	for _, role := range []string{"view", "edit"} {
		kubectl(t, in, fmt.Sprintf("create rolebinding %[1]s --clusterrole stocktake-%[1]s --user %[2]s -n %[2]s", role, namespace))
	}
	config := rest.CopyConfig(in.Config)
	config.Impersonate.UserName = namespace
	return namespace, &harness.Cluster{WithWatch: testenv.Must(client.NewWithWatch(config, client.Options{Scheme: in.Scheme()}))(t)}
}

func newGrant(in, from string, to ...stocktake.GrantTo) *stocktake.ScanGrant {
	return &stocktake.ScanGrant{
		ObjectMeta: metav1.ObjectMeta{Namespace: in, GenerateName: "grant-"},
		Spec:       stocktake.ScanGrantSpec{From: []stocktake.GrantFrom{{Namespace: from}}, To: to},
	}
}

func TestTenancy(t *testing.T) {
	t.Parallel()
	own := rig.For(t)
	testenv.Check(t, own.Install(harness.ReleaseNamespace, "--set", "tenancy.enabled=true,pullSecrets.fallback={fallback},workloadIdentity.clouds={google}"))
	own.Add(t, harness.NewPullSecret(harness.ReleaseNamespace, "fallback", "gcr.io", "password"))
	refused := func(part string) harness.State {
		return harness.State{Reason: kusari.ReasonRBACInsufficient, Message: part}
	}
	// ownScan needs no grant.
	ownScan := func(t *testing.T, namespace string) *kusari.NamespaceScan {
		own.Add(t, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "keys"}, StringData: map[string]string{"access-key-id": "id"}})
		runIn(t, own, namespace, "gcr.io/app:1")
		scan := harness.NewScan(namespace)
		scan.Spec.Output = bucketWith("keys", kusari.SecretsFromScanNamespace)
		return scan
	}

	t.Run("without a grant nothing of the installation is reached", func(t *testing.T) {
		namespace, tenant := newTenant(t, own)
		scan := ownScan(t, namespace)
		plain := scan.Spec
		tenant.Add(t, scan)
		tenant.Await(t, scan, harness.Completed(1, 1))
		if pod := own.JobsOf(t, scan)[0].Spec.Template.Spec; pod.ServiceAccountName != "stocktake-job" || strings.Contains(fmt.Sprint(pod.Volumes), "pull-logins") {
			t.Errorf("its Job has %s and %v", pod.ServiceAccountName, pod.Volumes)
		}
		if err := tenant.Create(t.Context(), newGrant(harness.ReleaseNamespace, namespace)); !apierrors.IsForbidden(err) {
			t.Errorf("granting itself: %v", err)
		}
		for missing, edit := range map[string]func(*kusari.NamespaceScanSpec){
			"to PersistentVolumeClaim sboms": func(s *kusari.NamespaceScanSpec) { s.Output = harness.NewScan(namespace).Spec.Output },
			"to Secret keys":                 func(s *kusari.NamespaceScanSpec) { s.Output.SecretsFrom = "" },
			"to Endpoint s3.test":            func(s *kusari.NamespaceScanSpec) { s.Output.SecretsFrom, s.Output.S3.Endpoint = "", "s3.test" },
			"to ServiceAccount stocktake-job-identity": func(s *kusari.NamespaceScanSpec) {
				s.Output.S3 = &kusari.S3Output{Bucket: "b", Region: "r", UseWorkloadIdentity: true}
			},
			"to ServiceAccount stocktake-watcher": func(s *kusari.NamespaceScanSpec) {
				s.Job = &kusari.JobSettings{ServiceAccountName: "stocktake-watcher"}
			},
			"to VaultRole upload": func(s *kusari.NamespaceScanSpec) {
				s.Output.S3.CredentialsSecretName, s.Output.Vault = "", &kusari.VaultCredentials{Role: "upload", Path: "aws/creds/upload"}
			},
			"to VaultRole.": func(s *kusari.NamespaceScanSpec) {
				s.Job = &kusari.JobSettings{PodAnnotations: map[string]string{"db-creds-injector.numberly.io/mine.role": "upload"}}
			},
			"to JobSettings":                 func(s *kusari.NamespaceScanSpec) { s.Job = &kusari.JobSettings{PodLabels: map[string]string{"a": "b"}} },
			"to ScannerImage reg.test/mine":  func(s *kusari.NamespaceScanSpec) { s.MikebomImage = "reg.test/mine" },
			"in the namespace default, from": func(s *kusari.NamespaceScanSpec) { s.Target.Namespaces = []string{"default"} },
			"in each other namespace":        func(s *kusari.NamespaceScanSpec) { s.Target = kusari.Target{LabelSelector: "!none"} },
		} {
			tenant.Edit(t, scan, func() { scan.Spec = *plain.DeepCopy(); edit(&scan.Spec) })
			tenant.Await(t, scan, refused(missing))
		}
		own.ExpectCreated(t, scan, 1)
	})

	t.Run("a grant gives access until it is removed", func(t *testing.T) {
		namespace, tenant := newTenant(t, own)
		scan, shared := ownScan(t, namespace), own.Namespace(t)
		runIn(t, own, shared, "reg.test/shared:1")
		scan.Spec.Target.Namespaces = []string{namespace, shared}
		workloads := newGrant(shared, namespace)
		own.Add(t, newGrant(harness.ReleaseNamespace, namespace, stocktake.GrantTo{Kind: stocktake.GrantSecret, Name: "fallback"}, stocktake.GrantTo{Kind: stocktake.GrantServiceAccount}), workloads)
		own.Node.Script(namespace, func(_ context.Context, job *batchv1.Job, pull *task.Task) standin.Outcome {
			if pod := job.Spec.Template.Spec; pull.Image.Refs[0] == "gcr.io/app:1" && (pod.ServiceAccountName != "stocktake-job-identity" || !strings.Contains(fmt.Sprint(pod.Volumes), "pull-logins")) {
				t.Errorf("its Job has %s and %v", pod.ServiceAccountName, pod.Volumes)
			}
			return standin.Outcome{}
		})
		tenant.Add(t, scan)
		tenant.Await(t, scan, harness.Completed(1, 2))
		kubectl(t, own, fmt.Sprintf("wait -n %s scangrant/%s --for=jsonpath={.status.inUseBy[0]}=%s/%s", shared, workloads.Name, namespace, scan.Name))

		own.Remove(t, workloads)
		tenant.Await(t, scan, refused(shared))
		runIn(t, own, shared, "reg.test/later:1")
		tenant.Edit(t, scan, func() { scan.Spec.Target.Namespaces = []string{namespace} })
		tenant.Await(t, scan, harness.Completed(1, 1))
		own.ExpectCreated(t, scan, 2)
	})

	t.Run("a path in an address does not lead out of a shared store", func(t *testing.T) {
		namespace, tenant := newTenant(t, own)
		scan, secret := ownScan(t, namespace), stocktake.GrantTo{Kind: stocktake.GrantSecret, Name: namespace, PathPrefix: "teams/{Namespace}"}
		if err := own.Create(t.Context(), newGrant(harness.ReleaseNamespace, namespace, secret)); !apierrors.IsInvalid(err) {
			t.Errorf("a misspelt placeholder: %v", err)
		}
		secret.PathPrefix = "teams/{namespace}"
		own.Add(t, newGrant(harness.ReleaseNamespace, namespace, secret, stocktake.GrantTo{Kind: stocktake.GrantEndpoint}), harness.NewPullSecret(harness.ReleaseNamespace, namespace, "reg.test", "password"))
		scan.Spec.Output = kusari.Output{Type: kusari.OutputOCI, OCI: &kusari.OCIOutput{Registry: "reg.test/teams/other", Repository: "sboms", CredentialsSecretName: namespace}}
		tenant.Add(t, scan)
		tenant.Await(t, scan, harness.Completed(1, 1))
		location := scan.Status.ScannedImages[0].SBOMLocation
		if _, err := (sbomreader.Opener{Secrets: own, Namespace: harness.ReleaseNamespace}).Open(t.Context(), scan, location); err != nil || !strings.HasPrefix(location, "oci://reg.test/teams/"+namespace+"/") {
			t.Errorf("%s: %v", location, err)
		}
		tenant.Edit(t, scan, func() {
			scan.Spec.Output = bucketWith(namespace, "")
			scan.Spec.Output.S3.Endpoint = "https://s3.test/sboms/teams"
		})
		tenant.Await(t, scan, refused("has a path"))
	})

	t.Run("tenants who share a store are kept apart", func(t *testing.T) {
		grant := newGrant(harness.ReleaseNamespace, "", stocktake.GrantTo{Kind: stocktake.GrantClaim, Name: "sboms", PathPrefix: "teams/{namespace}"})
		grant.Spec.From[0].NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"tenant": "true"}}
		own.Add(t, grant)
		var first string
		for range 2 {
			namespace, tenant := newTenant(t, own)
			first = cmp.Or(first, namespace)
			scan := ownScan(t, namespace)
			scan.Spec.Output = kusari.Output{Type: kusari.OutputPVC, PVC: &kusari.PVCOutput{ClaimName: "sboms", PathPrefix: "teams/" + first}}
			tenant.Add(t, scan)
			tenant.Await(t, scan, refused("PersistentVolumeClaim"))
			kubectl(t, own, "label namespace "+namespace+" tenant=true")
			tenant.Await(t, scan, harness.Completed(1, 1))
			written := testenv.Must(task.Decode(own.JobsOf(t, scan)[0].Spec.Template.Annotations[task.Annotation]))(t).Output.Prefix
			if !strings.HasPrefix(written+"/", "teams/"+namespace+"/") || !strings.HasPrefix(scan.Status.ScannedImages[0].SBOMLocation, "pvc://sboms/"+written+"/by-digest/") {
				t.Errorf("%s wrote below %s, and reports %+v", namespace, written, scan.Status.ScannedImages)
			}
		}
	})
}
