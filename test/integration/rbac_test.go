package integration

import (
	"fmt"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestOneUnreadableNamespaceStopsTheWholeScan(t *testing.T) {
	t.Parallel()
	cluster := exclusiveCluster(t)
	var watcherRole rbacv1.ClusterRole
	testenv.Check(t, cluster.Get(t.Context(), client.ObjectKey{Name: "stocktake-watcher"}, &watcherRole))
	restore := cluster.revoke(t, "watcher", "pods")

	readable, scan := cluster.newScan(t)
	unreadable := cluster.Namespace(t)
	cluster.Add(t,
		&rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Namespace: readable, Name: "pods"}, Rules: watcherRole.Rules},
		&rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: readable, Name: "pods"},
			RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: "pods"},
			Subjects: []rbacv1.Subject{
				{Kind: "ServiceAccount", Namespace: harness.ReleaseNamespace, Name: "stocktake-watcher"},
			},
		},
	)
	cluster.runImages(t, readable, "reg.test/app:1")
	scan.Spec.Target.Namespaces = []string{readable, unreadable, "missing"}
	cluster.Add(t, scan)
	cluster.AwaitMessage(t, scan, kusari.ReasonRBACInsufficient, "pods in namespace")
	cluster.ExpectCreated(t, scan, 0)

	restore()
	cluster.Await(t, scan, harness.Completed(1, 1))
}

// The API server answers 403 both for a missing permission and for a full quota.
func TestAFullQuotaIsNotReportedAsRBACInsufficient(t *testing.T) {
	t.Parallel()
	cluster := exclusiveCluster(t)
	role := &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Namespace: harness.ReleaseNamespace, Name: "stocktake-dispatcher"}}
	restore := cluster.editRules(t, role, &role.Rules, func(rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
		return append(withoutResources(rules, "jobs"), rbacv1.PolicyRule{
			APIGroups: []string{"batch"},
			Resources: []string{"jobs"},
			Verbs:     []string{"list", "watch", "delete"},
		})
	})

	noJobs := corev1.ResourceList{"count/jobs.batch": resource.MustParse("0")}
	quota := &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: harness.ReleaseNamespace, Name: "no-jobs"},
		Spec:       corev1.ResourceQuotaSpec{Hard: noJobs},
	}
	cluster.Add(t, quota)
	quota.Status = corev1.ResourceQuotaStatus{Hard: noJobs, Used: noJobs}
	testenv.Check(t, cluster.Status().Update(t.Context(), quota))

	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "reg.test/app:1")
	cluster.Add(t, scan)
	cluster.AwaitMessage(t, scan, kusari.ReasonRBACInsufficient, `cannot create resource "jobs"`)

	restore()
	cluster.AwaitMessage(t, scan, kusari.ReasonScanning, "exceeded quota")

	cluster.Remove(t, quota)
	cluster.Await(t, scan, harness.Completed(1, 1))
}

func TestWhoMayUseExceptionsAndTheMatchersSecret(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	own := cluster.Namespace(t)
	viewer, editor := own+"-view", own+"-edit"
	// No controller aggregates roles here, so the users are bound to the chart's parts of them.
	cluster.kubectl(t, "create rolebinding view --clusterrole stocktake-view --user "+viewer+" --namespace "+own)
	cluster.kubectl(t, "create rolebinding edit --clusterrole stocktake-edit --user "+editor+" --namespace "+own)

	const (
		release    = harness.ReleaseNamespace
		account    = "system:serviceaccount:" + release + ":stocktake-"
		exceptions = "vulnerabilityexceptions.stocktake.dev"
	)
	tests := []struct {
		user, verb, resource, namespace, name string
		want                                  bool
	}{
		{viewer, "list", exceptions, own, "", true},
		{editor, "create", exceptions, own, "", true},
		{viewer, "create", exceptions, own, "", false},
		{editor, "create", exceptions, release, "", false},
		{editor, "create", "namespacescans.kusari.dev", own, "", false},
		{account + "catalog", "watch", exceptions, "", "", true},
		{account + "catalog", "create", exceptions, release, "", false},
		{account + "matcher", "get", "secrets", release, "stocktake-matcher", true},
		{account + "matcher", "get", "secrets", release, "stocktake-catalog-upload", false},
		{account + "matcher", "list", "secrets", release, "", false},
		{account + "matcher", "create", "leases.coordination.k8s.io", release, "", false},
	}
	for _, tt := range tests {
		resource, group, _ := strings.Cut(tt.resource, ".")
		testenv.Eventually(t, func() error {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User: tt.user,
				ResourceAttributes: &authorizationv1.ResourceAttributes{
					Verb: tt.verb, Group: group, Resource: resource, Namespace: tt.namespace, Name: tt.name,
				},
			}}
			testenv.Check(t, cluster.Create(t.Context(), review))
			if review.Status.Allowed != tt.want {
				return fmt.Errorf("%+v: allowed is %t", tt, review.Status.Allowed)
			}
			return nil
		})
	}
}
