package integration

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// tenantImage is in the registry for which the release has both a fallback pull secret and a cloud identity.
const tenantImage = "gcr.io/app:1"

func TestTenancy(t *testing.T) {
	t.Parallel()
	cluster := installedCluster(t,
		"--set", "tenancy.enabled=true,pullSecrets.fallback={fallback},workloadIdentity.clouds={google}")
	cluster.Add(t, harness.NewPullSecret(harness.ReleaseNamespace, "fallback", "gcr.io", "password"))

	t.Run("without a grant a tenant reaches nothing outside its namespace", cluster.testTenantWithoutGrant)
	t.Run("a grant gives access until it is removed", cluster.testGrantUntilRemoved)
	t.Run("a path in an address cannot escape the granted prefix", cluster.testPathInAddress)
	t.Run("tenants that share a PVC are kept apart", cluster.testTenantsShareAPVC)
}

// tenant is a client that has only the chart's view and edit roles, in one namespace.
type tenant struct {
	*harness.Cluster
	namespace string
}

// newTenant creates a namespace that runs tenantImage. It also returns a scan that needs no grant, which the caller
// creates.
func (c testCluster) newTenant(t *testing.T) (tenant, *kusari.NamespaceScan) {
	t.Helper()
	namespace, scan := c.newScan(t)
	for _, role := range []string{"view", "edit"} {
		const bind = "create rolebinding %[1]s --clusterrole stocktake-%[1]s --user %[2]s -n %[2]s"
		c.kubectl(t, fmt.Sprintf(bind, role, namespace))
	}
	config := rest.CopyConfig(c.Config)
	config.Impersonate.UserName = namespace
	impersonating := testenv.Must(client.NewWithWatch(config, client.Options{Scheme: c.Scheme()}))(t)

	c.Add(t, newSecret(namespace, "keys", map[string]string{"access-key-id": "id"}))
	c.runImages(t, namespace, tenantImage)
	scan.Spec.Output = s3Output("keys", kusari.SecretsFromScanNamespace)
	return tenant{Cluster: &harness.Cluster{WithWatch: impersonating}, namespace: namespace}, scan
}

func newGrant(namespace, from string, to ...stocktake.GrantTo) *stocktake.ScanGrant {
	return &stocktake.ScanGrant{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "grant-"},
		Spec:       stocktake.ScanGrantSpec{From: []stocktake.GrantFrom{{Namespace: from}}, To: to},
	}
}

func hasPullCredentials(pod corev1.PodSpec) bool {
	return slices.ContainsFunc(pod.Volumes, func(volume corev1.Volume) bool { return volume.Name == "pull-logins" })
}

// editsThatNeedAGrant each make a tenant's scan reach outside its namespace. wantMessage lists the field and the
// grant that the Ready condition must name.
var editsThatNeedAGrant = []struct {
	edit        func(*kusari.NamespaceScanSpec)
	wantMessage []string
}{
	{
		edit:        func(s *kusari.NamespaceScanSpec) { s.Output = harness.PVCOutput("sboms", "mine") },
		wantMessage: []string{"claimName", "PersistentVolumeClaim sboms"},
	},
	{
		edit:        func(s *kusari.NamespaceScanSpec) { s.Output.SecretsFrom = "" },
		wantMessage: []string{"credentialsSecretName", "Secret keys"},
	},
	{
		edit: func(s *kusari.NamespaceScanSpec) {
			s.Output.SecretsFrom = ""
			s.Output.S3.Endpoint = "s3.test"
		},
		wantMessage: []string{"s3.endpoint", "Endpoint s3.test"},
	},
	{
		edit: func(s *kusari.NamespaceScanSpec) {
			s.Output.S3 = &kusari.S3Output{Bucket: "b", Region: "r", UseWorkloadIdentity: true}
		},
		wantMessage: []string{"useWorkloadIdentity", "ServiceAccount stocktake-job-identity"},
	},
	{
		edit: func(s *kusari.NamespaceScanSpec) {
			s.Job = &kusari.JobSettings{ServiceAccountName: "stocktake-watcher"}
		},
		wantMessage: []string{"job.serviceAccountName", "ServiceAccount stocktake-watcher"},
	},
	{
		edit: func(s *kusari.NamespaceScanSpec) {
			s.Output.S3.CredentialsSecretName = ""
			s.Output.Vault = &kusari.VaultCredentials{Role: "upload", Path: "aws/creds/upload"}
		},
		wantMessage: []string{"output.vault.role", "VaultRole upload"},
	},
	{
		edit: func(s *kusari.NamespaceScanSpec) {
			s.Job = &kusari.JobSettings{PodAnnotations: map[string]string{"db-creds-injector.numberly.io/mine.role": "upload"}}
		},
		wantMessage: []string{"job.podAnnotations", "VaultRole."}, // The grant must be for any role, so none is named.
	},
	{
		edit: func(s *kusari.NamespaceScanSpec) {
			s.Job = &kusari.JobSettings{PodLabels: map[string]string{"a": "b"}}
		},
		wantMessage: []string{"spec.job", "JobSettings"},
	},
	{
		edit:        func(s *kusari.NamespaceScanSpec) { s.MikebomImage = "reg.test/mine" },
		wantMessage: []string{"mikebomImage", "ScannerImage reg.test/mine"},
	},
	{
		edit:        func(s *kusari.NamespaceScanSpec) { s.Target.Namespaces = []string{"default"} },
		wantMessage: []string{"spec.target.namespaces", "namespace default", "Workloads"},
	},
	{
		edit:        func(s *kusari.NamespaceScanSpec) { s.Target = kusari.Target{LabelSelector: "!none"} },
		wantMessage: []string{"spec.target ", "Workloads"},
	},
}

func (c testCluster) testTenantWithoutGrant(t *testing.T) {
	tenant, scan := c.newTenant(t)
	allowedSpec := scan.Spec.DeepCopy()
	tenant.Add(t, scan)
	tenant.Await(t, scan, harness.Completed(1, 1))
	pod := c.JobsOf(t, scan)[0].Spec.Template.Spec
	expectEqual(t, "the Job's ServiceAccount", "stocktake-job", pod.ServiceAccountName)
	expectEqual(t, "whether the Job has the fallback pull secret", false, hasPullCredentials(pod))

	err := tenant.Create(t.Context(), newGrant(harness.ReleaseNamespace, tenant.namespace))
	if !apierrors.IsForbidden(err) {
		t.Errorf("creating its own grant: got %v, want Forbidden", err)
	}

	for _, test := range editsThatNeedAGrant {
		tenant.Edit(t, scan, func() {
			scan.Spec = *allowedSpec.DeepCopy()
			test.edit(&scan.Spec)
		})
		tenant.AwaitMessage(t, scan, kusari.ReasonRBACInsufficient, test.wantMessage...)
	}
	c.ExpectCreated(t, scan, 1)
}

func (c testCluster) testGrantUntilRemoved(t *testing.T) {
	tenant, scan := c.newTenant(t)
	shared := c.Namespace(t)
	c.runImages(t, shared, "reg.test/shared:1")
	scan.Spec.Target.Namespaces = []string{tenant.namespace, shared}
	credentialsGrant := newGrant(harness.ReleaseNamespace, tenant.namespace,
		stocktake.GrantTo{Kind: stocktake.GrantSecret, Name: "fallback"},
		stocktake.GrantTo{Kind: stocktake.GrantServiceAccount},
	)
	workloadsGrant := newGrant(shared, tenant.namespace)
	c.Add(t, credentialsGrant, workloadsGrant)

	c.Node.Script(tenant.namespace, func(_ context.Context, job *batchv1.Job, jobTask *task.Task) standin.Outcome {
		if jobTask.Image.Refs[0] == tenantImage {
			pod := job.Spec.Template.Spec
			expectEqual(t, "the Job's ServiceAccount", "stocktake-job-identity", pod.ServiceAccountName)
			expectEqual(t, "whether the Job has the fallback pull secret", true, hasPullCredentials(pod))
		}
		return standin.Outcome{}
	})
	tenant.Add(t, scan)
	tenant.Await(t, scan, harness.Completed(1, 2))
	testenv.Eventually(t, func() error {
		testenv.Check(t, c.Get(t.Context(), client.ObjectKeyFromObject(workloadsGrant), workloadsGrant))
		if users := workloadsGrant.Status.InUseBy; !slices.Equal(users, []string{scanID(scan)}) {
			return fmt.Errorf("the grant is in use by %q, want %s", users, scanID(scan))
		}
		return nil
	})

	c.Remove(t, workloadsGrant)
	tenant.AwaitMessage(t, scan, kusari.ReasonRBACInsufficient, shared)
	c.runImages(t, shared, "reg.test/later:1")
	tenant.Edit(t, scan, func() { scan.Spec.Target.Namespaces = []string{tenant.namespace} })
	tenant.Await(t, scan, harness.Completed(1, 1))
	c.ExpectCreated(t, scan, 2)
}

func (c testCluster) testPathInAddress(t *testing.T) {
	tenant, scan := c.newTenant(t)
	secretName := tenant.namespace
	toSecret := stocktake.GrantTo{Kind: stocktake.GrantSecret, Name: secretName, PathPrefix: "teams/{Namespace}"}
	err := c.Create(t.Context(), newGrant(harness.ReleaseNamespace, tenant.namespace, toSecret))
	if !apierrors.IsInvalid(err) {
		t.Errorf("creating a grant with a mistyped placeholder: got %v, want Invalid", err)
	}
	toSecret.PathPrefix = "teams/{namespace}"
	c.Add(t,
		newGrant(harness.ReleaseNamespace, tenant.namespace, toSecret, stocktake.GrantTo{Kind: stocktake.GrantEndpoint}),
		harness.NewPullSecret(harness.ReleaseNamespace, secretName, "reg.test", "password"),
	)

	// A path in a registry's address ends up below the granted prefix.
	scan.Spec.Output = kusari.Output{
		Type: kusari.OutputOCI,
		OCI:  &kusari.OCIOutput{Registry: "reg.test/teams/other", Repository: "sboms", CredentialsSecretName: secretName},
	}
	tenant.Add(t, scan)
	tenant.Await(t, scan, harness.Completed(1, 1))
	location := scan.Status.ScannedImages[0].SBOMLocation
	if !strings.HasPrefix(location, "oci://reg.test/teams/"+tenant.namespace+"/") {
		t.Errorf("%s is outside the tenant's prefix", location)
	}
	opener := sbomreader.Opener{Secrets: c, Namespace: harness.ReleaseNamespace}
	if _, err := opener.Open(t.Context(), scan, location); err != nil {
		t.Errorf("opening %s: %v", location, err)
	}

	// A path in an S3 endpoint is rejected.
	tenant.Edit(t, scan, func() {
		scan.Spec.Output = s3Output(secretName, "")
		scan.Spec.Output.S3.Endpoint = "https://s3.test/sboms/teams"
	})
	tenant.AwaitMessage(t, scan, kusari.ReasonRBACInsufficient, "spec.output.s3.endpoint", "path")
}

func (c testCluster) testTenantsShareAPVC(t *testing.T) {
	toPVC := stocktake.GrantTo{Kind: stocktake.GrantClaim, Name: "sboms", PathPrefix: "teams/{namespace}"}
	grant := newGrant(harness.ReleaseNamespace, "", toPVC)
	grant.Spec.From[0].NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"tenant": "true"}}
	c.Add(t, grant)

	// Both tenants ask for the first tenant's directory.
	var firstNamespace string
	for range 2 {
		tenant, scan := c.newTenant(t)
		firstNamespace = cmp.Or(firstNamespace, tenant.namespace)
		scan.Spec.Output = harness.PVCOutput("sboms", "teams/"+firstNamespace)
		tenant.Add(t, scan)
		tenant.AwaitMessage(t, scan, kusari.ReasonRBACInsufficient, "PersistentVolumeClaim")
		c.kubectl(t, "label namespace "+tenant.namespace+" tenant=true")
		tenant.Await(t, scan, harness.Completed(1, 1))

		jobTask := testenv.Must(task.Decode(c.JobsOf(t, scan)[0].Spec.Template.Annotations[task.Annotation]))(t)
		prefix := jobTask.Output.Prefix
		if !strings.HasPrefix(prefix+"/", "teams/"+tenant.namespace+"/") {
			t.Errorf("%s wrote below %s", tenant.namespace, prefix)
		}
		location := scan.Status.ScannedImages[0].SBOMLocation
		if !strings.HasPrefix(location, "pvc://sboms/"+prefix+"/by-digest/") {
			t.Errorf("%s wrote below %s, but reports %s", tenant.namespace, prefix, location)
		}
	}
}
