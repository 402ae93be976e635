package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// Argo CD installs a chart by applying the output of `helm template`, and renders it again for every sync.
// This cluster has no StorageClass.
func TestARenderedNamespacedInstallWorksAndDoesNotDrift(t *testing.T) {
	t.Parallel()
	cluster := emptyCluster(t)
	watched := cluster.Namespace(t)
	unwatched := cluster.Namespace(t)
	render := func() (file string) {
		file = filepath.Join(t.TempDir(), "chart.yaml")
		values := "watchNamespaces={" + watched + "},proxy.https=http://me:password@proxy.test,monitoring.dashboard=true"
		values += "," + defaultScanToPVC + ",defaultScan.excludeImages={stocktake-*}"
		testenv.Check(t, os.WriteFile(file, testenv.Must(harness.RenderYAML("--set", values))(t), 0o600))
		return file
	}
	cluster.kubectl(t, "create namespace stocktake")
	cluster.kubectl(t, "label namespace stocktake pod-security.kubernetes.io/warn=restricted")
	cluster.kubectl(t, `create secret generic stocktake-nats-watcher -n stocktake --from-literal password=supplied"$pass`)
	cluster.kubectl(t, "apply --warnings-as-errors -f "+render())
	testenv.Check(t, cluster.Start(harness.ReleaseNamespace))
	testenv.Check(t, cluster.ControlPlane.AwaitCRDs())

	pod := cluster.runImages(t, watched, "reg.test/app:1")
	scan := harness.NewScan(watched)
	outside := harness.NewScan(watched)
	outside.Name = "outside"
	outside.Spec.Target.Namespaces = []string{unwatched}
	cluster.Add(t, scan, outside)
	cluster.Await(t, scan, harness.Completed(1, 1))
	cluster.expectNamespaceGivesOwner(t, scan, pod)
	cluster.AwaitMessage(t, outside, kusari.ReasonRBACInsufficient, unwatched, "watchNamespaces")
	cluster.expectNoClusterRBAC(t)
	byDefault := harness.Named(kusari.GroupVersion.String(), kusari.NamespaceScanKind, "stocktake", "stocktake-default")
	cluster.AwaitField(t, byDefault, "spec.target.namespaces", "["+watched+" stocktake]")

	secretsBefore := cluster.releaseSecrets(t)
	cluster.kubectl(t, "diff -f "+render())
	cluster.kubectl(t, "apply -f "+render())
	testenv.Check(t, cluster.InitNATS())
	expectEqual(t, "the Secrets after a second sync", secretsBefore, cluster.releaseSecrets(t))
	expectEqual(t, "CRDs that Argo CD does not prune", 5, cluster.countUnprunableCRDs(t))
}

func (c testCluster) expectNoClusterRBAC(t *testing.T) {
	t.Helper()
	var (
		roles    rbacv1.ClusterRoleList
		bindings rbacv1.ClusterRoleBindingList
	)
	ours := client.MatchingLabels{"app.kubernetes.io/part-of": "stocktake"}
	testenv.Check(t, c.List(t.Context(), &roles, ours))
	testenv.Check(t, c.List(t.Context(), &bindings, ours))
	if len(roles.Items)+len(bindings.Items) > 0 {
		t.Errorf("a namespaced release has the ClusterRoles %+v and the bindings %+v", roles.Items, bindings.Items)
	}
}

func (c testCluster) releaseSecrets(t *testing.T) []corev1.Secret {
	t.Helper()
	var secrets corev1.SecretList
	testenv.Check(t, c.List(t.Context(), &secrets, client.InNamespace(harness.ReleaseNamespace)))
	return secrets.Items
}

func (c testCluster) countUnprunableCRDs(t *testing.T) (count int) {
	t.Helper()
	crds := metav1.PartialObjectMetadataList{
		TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinitionList"},
	}
	testenv.Check(t, c.List(t.Context(), &crds))
	for _, crd := range crds.Items {
		if strings.Contains(crd.Annotations["argocd.argoproj.io/sync-options"], "Prune=false") {
			count++
		}
	}
	return count
}

// This test runs the commands in docs/concepts/security.md.
func TestANamespaceAdminCanInstall(t *testing.T) {
	t.Parallel()
	cluster := emptyCluster(t)
	dir := t.TempDir()
	values := []byte("{watchNamespaces: [prod, staging], store: {enabled: true}}")
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "values.yaml"), values, 0o600))
	testenv.Check(t, os.Symlink(filepath.Join(testenv.Root(), "deploy"), filepath.Join(dir, "deploy")))

	// No controller aggregates the admin role here, so alice is bound to each of its parts.
	for _, namespace := range []string{harness.ReleaseNamespace, "prod", "staging"} {
		cluster.kubectl(t, "create namespace "+namespace)
		for _, role := range []string{"view", "edit", "admin"} {
			const bind = "create rolebinding %[1]s --namespace %[2]s --clusterrole system:aggregate-to-%[1]s --user alice"
			cluster.kubectl(t, fmt.Sprintf(bind, role, namespace))
		}
	}

	runAs := func(user, script string) {
		script = strings.ReplaceAll(script, " --wait", "") // No pod becomes ready in a rig.
		command := exec.Command("bash", "-eo", "pipefail", "-c", script)
		command.Dir = dir
		command.Env = append(os.Environ(), "KUBECONFIG="+cluster.ControlPlane.Kubeconfig, "HELM_KUBEASUSER="+user)
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	const page, clusterAdmin = "docs/concepts/security.md", ""
	runAs(clusterAdmin, shellBlock(t, page, "helm template stocktake"))
	runAs("alice", shellBlock(t, page, "helm install stocktake"))

	testenv.Check(t, cluster.Start(harness.ReleaseNamespace))
	cluster.runImages(t, "prod", "reg.test/app:1")
	scan := harness.NewScan("prod")
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
}

// shellBlock returns the sh code block of a Markdown page that starts with prefix.
func shellBlock(t *testing.T, page, prefix string) string {
	t.Helper()
	text := testenv.Must(os.ReadFile(filepath.Join(testenv.Root(), page)))(t)
	match := regexp.MustCompile("(?s)```sh\n(" + regexp.QuoteMeta(prefix) + ".*?)```").FindSubmatch(text)
	if match == nil {
		t.Fatalf("no code block in %s starts with %q", page, prefix)
	}
	return string(match[1])
}
