package integration

import (
	"context"
	"errors"
	"fmt"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

func TestStatusAndDoctorSayWhatHoldsAScanBack(t *testing.T) {
	w := newCatalog(t, nil, "--set=tenancy.enabled=true")
	w.Node.Script("", func(ctx context.Context, _ *batchv1.Job, _ *task.Task) standin.Outcome {
		<-ctx.Done()
		return standin.Outcome{}
	})
	namespace := w.Namespace(t)
	w.pod(namespace, "shop", "reg.test/a:1", "reg.test/b:1")
	claim, secret := harness.NewScan(harness.ReleaseNamespace), harness.NewScan(harness.ReleaseNamespace)
	claim.Spec.Target.Namespaces, claim.Spec.Output.PVC.ClaimName = []string{namespace}, "absent"
	secret.Name, secret.Spec.Target.Namespaces, secret.Spec.Output = "secret", []string{namespace}, bucketWith("keys", "")
	w.Add(t, claim, secret)
	w.sbom.Await(t, "status -A", 0, "has no such claim", "has no such Secret")

	// What kubelet writes when the scanner's image cannot be pulled.
	testenv.Eventually(t, func() error {
		var pods corev1.PodList
		if err := w.List(t.Context(), &pods, client.InNamespace(harness.ReleaseNamespace)); err != nil || len(pods.Items) == 0 || len(pods.Items[0].Status.InitContainerStatuses) == 0 {
			return errors.Join(err, errors.New("no Job has started"))
		}
		status := &pods.Items[0].Status.InitContainerStatuses[0]
		status.Image, status.State = "reg.test/scanner:typo", corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: "not found"}}
		return w.Status().Update(t.Context(), &pods.Items[0])
	})
	w.sbom.Await(t, "doctor", 1, "FAILED Job images reg.test/scanner:typo cannot be pulled")

	grant := newGrant(namespace, "")
	grant.Spec.From[0].NamespaceSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "team", Operator: "Equals"}}}
	w.Add(t, grant)
	w.sbom.Await(t, "doctor", 1, "FAILED grant "+namespace+"/"+grant.Name+` spec.from[0].namespaceSelector matches nothing: "Equals" is not a valid`)
	if valid := kubectl(t, w.Rig, "get scangrants -n "+namespace+" -o jsonpath={..conditions[0].status}"); valid != "False" {
		t.Errorf("Valid is %q", valid)
	}
}

func TestTheGatePassesAfterEveryRollout(t *testing.T) {
	const rollouts = 8
	stored := map[string]string{}
	for i := range rollouts + 1 {
		stored[fmt.Sprint("reg.test/app:", i)] = cycloneDX(fmt.Sprint("log@", i))
	}
	w := newCatalog(t, stored)
	namespace := w.Namespace(t)
	web, pod, scan := deployment(namespace, "web", "reg.test/app:0", 1), w.pod(namespace, "web", "reg.test/app:0"), harness.NewScan(namespace)
	scan.Spec.Target.Kinds = []string{"Pod", "Deployment"}
	w.Add(t, web, scan)
	for i := 1; i <= rollouts; i++ {
		image, old := fmt.Sprint("reg.test/app:", i), pod
		w.Edit(t, web, func() { web.Spec.Template = template(image) })
		pod = w.pod(namespace, "web", image)
		w.Await(t, scan, harness.State{Reason: kusari.ReasonScanCompleted, Scanned: 2})
		w.Remove(t, old) // its ImageScan leaves the scope before status says so
		for w.Check(t, scan, harness.Completed(1, 1)) != nil {
			if out, notes, code := w.sbom.Run(t, "status", "--watch", "--fail-under=100", "-n", namespace); code != 0 {
				t.Fatalf("after rollout %d: %s%s", i, out, notes)
			}
		}
	}
}
