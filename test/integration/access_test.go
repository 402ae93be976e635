package integration

import (
	"slices"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// without returns the rules with no right to the resource but the verbs given.
func without(rules []rbacv1.PolicyRule, resource string, verbs ...string) (kept []rbacv1.PolicyRule) {
	for _, rule := range rules {
		if slices.Contains(rule.Resources, resource) && len(verbs) > 0 {
			kept = append(kept, rbacv1.PolicyRule{APIGroups: rule.APIGroups, Resources: []string{resource}, Verbs: verbs})
		}
		if rule.Resources = slices.DeleteFunc(slices.Clone(rule.Resources), func(r string) bool { return r == resource }); len(rule.Resources) > 0 {
			kept = append(kept, rule)
		}
	}
	return kept
}

// withhold takes a resource out of a role's rules, but for some verbs. Defer restore, so that a failure ends with its test.
func withhold(t *testing.T, role client.Object, rules *[]rbacv1.PolicyRule, resource string, verbs ...string) (granted []rbacv1.PolicyRule, restore func()) {
	cluster.Edit(t, role, func() { granted, *rules = *rules, without(*rules, resource, verbs...) })
	return granted, sync.OnceFunc(func() { cluster.Edit(t, role, func() { *rules = granted }) })
}

func TestOneUnreadableNamespaceStopsTheWholeScan(t *testing.T) {
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "stocktake-watcher"}}
	granted, restore := withhold(t, role, &role.Rules, "pods")
	defer restore()
	readable, scan := newScan(t)
	unreadable := cluster.Namespace(t)
	cluster.Add(t, &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Namespace: readable, Name: "pods"}, Rules: granted}, &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: readable, Name: "pods"},
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: "pods"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: harness.ReleaseNamespace, Name: "stocktake-watcher"}},
	})
	run(t, readable, "reg.test/app:1")
	scan.Spec.Target.Namespaces = []string{readable, unreadable, "missing"}
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonRBACInsufficient, Message: "may not read pods in namespace"})
	cluster.ExpectCreated(t, scan, 0)

	restore()
	cluster.Await(t, scan, harness.Completed(1, 1))
}

func TestOnlyAMissingRightIsRBACInsufficient(t *testing.T) {
	role := &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Namespace: harness.ReleaseNamespace, Name: "stocktake-dispatcher"}}
	_, restore := withhold(t, role, &role.Rules, "jobs", "list", "watch", "delete")
	defer restore()
	// A full quota answers 403 too.
	none := corev1.ResourceList{"count/jobs.batch": resource.MustParse("0")}
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: harness.ReleaseNamespace, Name: "no-jobs"}, Spec: corev1.ResourceQuotaSpec{Hard: none}}
	cluster.Add(t, quota)
	quota.Status = corev1.ResourceQuotaStatus{Hard: none, Used: none}
	testenv.Check(t, cluster.Status().Update(t.Context(), quota))

	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/app:1")
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonRBACInsufficient, Message: `cannot create resource "jobs"`})
	restore()
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanning, Message: "exceeded quota"})
	cluster.Remove(t, quota)
	cluster.Await(t, scan, harness.Completed(1, 1))
}
