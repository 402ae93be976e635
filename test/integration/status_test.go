package integration

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/harness/has"
)

func TestStatusAndDoctorReportWhatBlocksAScan(t *testing.T) {
	t.Parallel()
	cluster := newCatalogCluster(t, nil, "--set=tenancy.enabled=true")
	cluster.Node.Hold(harness.ReleaseNamespace)
	namespace := cluster.Namespace(t)
	cluster.runWorkload(t, namespace, "shop", "reg.test/a:1", "reg.test/b:1")
	addScan := func(name string, output kusari.Output) {
		scan := harness.NewScan(harness.ReleaseNamespace)
		scan.Name = name
		scan.Spec.Target.Namespaces = []string{namespace}
		scan.Spec.Output = output
		cluster.Add(t, scan)
	}
	addScan("no-pvc", harness.PVCOutput("absent", "prefix"))
	addScan("no-secret", s3Output("keys", ""))
	cluster.plugin.AwaitStatus(t, "-A", harness.ExitOK,
		has.ScanWarning(kusari.WarningJobsBlocked, "claimName", `"absent"`),
		has.ScanWarning(kusari.WarningJobsBlocked, "credentialsSecretName", `"keys"`),
	)
	// The table shows both causes without -o wide.
	cluster.plugin.Await(t, "status -A", harness.ExitOK, `"absent"`, `"keys"`)

	cluster.failScannerImagePull(t, "reg.test/scanner:typo")
	cluster.plugin.AwaitDoctor(t, "", harness.ExitNo,
		has.Check(harness.DoctorFailed, "Job images", "reg.test/scanner:typo"))

	grant := newGrant(namespace, "")
	grant.Spec.From[0].NamespaceSelector = &metav1.LabelSelector{
		MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "team", Operator: "Equals"}},
	}
	cluster.Add(t, grant)
	// This is the check of the doctor table.
	cluster.plugin.Await(t, "doctor", harness.ExitNo,
		"FAILED grant "+namespace+"/"+grant.Name+" spec.from[0].namespaceSelector", `"Equals" is not a valid`)
	testenv.Check(t, cluster.Get(t.Context(), client.ObjectKeyFromObject(grant), grant))
	if !meta.IsStatusConditionFalse(grant.Status.Conditions, stocktake.ConditionValid) {
		t.Errorf("want Valid=False, got %+v", grant.Status.Conditions)
	}
}

// failScannerImagePull gives a Job's pod the status that the kubelet writes when it cannot pull an image.
func (c testCluster) failScannerImagePull(t *testing.T, image string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		var pods corev1.PodList
		if err := c.List(t.Context(), &pods, client.InNamespace(harness.ReleaseNamespace)); err != nil {
			return err
		}
		if len(pods.Items) == 0 || len(pods.Items[0].Status.InitContainerStatuses) == 0 {
			return errors.New("no Job has started")
		}

		pod := &pods.Items[0]
		scanner := &pod.Status.InitContainerStatuses[0]
		scanner.Image = image
		scanner.State = corev1.ContainerState{
			Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: "not found"},
		}
		return c.Status().Update(t.Context(), pod)
	})
}

func TestStatusFailUnderPassesAfterEveryRollout(t *testing.T) {
	t.Parallel()
	const rollouts = 8
	image := func(rollout int) string { return fmt.Sprint("reg.test/app:", rollout) }
	sboms := sbomsByRef{}
	for i := range rollouts + 1 {
		sboms[image(i)] = cycloneDX(fmt.Sprint("log@", i))
	}
	cluster := newCatalogCluster(t, sboms)
	namespace, scan := cluster.newScan(t)
	scan.Spec.Target.Kinds = []string{"Pod", "Deployment"}
	deployment := newDeployment(namespace, "web", image(0), 1)
	pod := cluster.runWorkload(t, namespace, "web", image(0))
	cluster.Add(t, deployment, scan)

	for i := 1; i <= rollouts; i++ {
		oldPod := pod
		cluster.Edit(t, deployment, func() { deployment.Spec.Template = newPodTemplate(image(i)) })
		pod = cluster.runWorkload(t, namespace, "web", image(i))
		cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanCompleted, Scanned: 2})

		// The old ImageScan leaves the scope before the scan's status shows it. The command must pass throughout.
		cluster.Remove(t, oldPod)
		testenv.Eventually(t, func() error {
			stdout, stderr, code := cluster.plugin.Run(t, "status", "--watch", "--fail-under=100", "-n", namespace)
			if code != harness.ExitOK {
				t.Fatalf("after rollout %d: %s%s", i, stdout, stderr)
			}
			return cluster.Check(t, scan, harness.Completed(1, 1))
		})
	}
}
