package integration

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/natsd"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

func template(image string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "a"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: image}}},
	}
}

func deployment(namespace, name, image string, replicas int32) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: appsv1.DeploymentSpec{
		Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "a"}}, Template: template(image),
	}}
}

func TestIdleWorkloadsAreSearchedOrNamed(t *testing.T) {
	w := newCatalog(t, map[string]string{"reg.test/app:1": cycloneDX("old@1"), "reg.test/ran:1": cycloneDX("log@1"), "reg.test/never:1": cycloneDX("new@1")})
	namespace, scan := w.scanned("reg.test/app:1")
	pod := w.pod(namespace, "earlier", "reg.test/ran:1")
	w.sbom.Await(t, "find log", 0)
	w.Add(t, deployment(namespace, "zero", "reg.test/ran:1", 0))
	w.Remove(t, pod)
	w.sbom.Await(t, "find log", 0, "reg.test/ran:1 (by tag,", "Deployment/zero main no", "!StatefulSet")
	w.everyFormatSays("new", namespace, 1, "reg.test/ran:1 was scanned by tag at 20")

	nightly := &batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "nightly"}, Spec: batchv1.CronJobSpec{Schedule: "@daily"}}
	nightly.Spec.JobTemplate.Spec.Template = template("reg.test/never:1")
	nightly.Spec.JobTemplate.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	w.Add(t, nightly)
	w.everyFormatSays("new", namespace, 3, "CronJob/nightly in "+namespace+" has no pod, and its image reg.test/never:1 was never scanned")
	w.sbom.Await(t, "find new --in-scope", 3)
	w.ExpectCreated(t, scan, 2)
	w.Edit(t, scan, func() { scan.Spec.Target.Kinds = []string{"Pod", "CronJob"} })
	w.sbom.Await(t, "find new -n "+namespace, 0, "reg.test/never:1 (by tag,", "CronJob/nightly main no", "!Missing")

	// A kind that may not be read could hide any number of them.
	kubectl(t, w.Rig, `patch clusterrole stocktake-watcher --type=json -p=[{"op":"remove","path":"/rules/2/resources/1"}]`)
	other, _ := w.scanned("reg.test/app:1")
	w.sbom.Await(t, "find new -n "+other, 3, "cannot read statefulsets.apps")
}

func TestEveryWorkloadOfAnImageIsNamed(t *testing.T) {
	w := newCatalog(t, map[string]string{"reg.test/sidecar:1": cycloneDX("log@1"), "reg.test/data:1": cycloneDX("mounted@1"), "reg.test/app:1": cycloneDX("old@1")})
	many, last, elsewhere := w.Namespace(t), w.Namespace(t), w.Namespace(t)
	many, last = min(many, last), max(many, last)
	for i := range 500 {
		pod := harness.NewPod(many, "reg.test/sidecar:1")
		pod.Name = fmt.Sprint("p", i)
		testenv.Check(t, errors.Join(w.Create(t.Context(), pod), standin.Run(t.Context(), w.Rig, pod)))
	}
	w.pod(last, "zebra", "reg.test/sidecar:1")
	mounts := harness.NewPod(elsewhere, "reg.test/app:1")
	mounts.Name, mounts.Spec.Volumes = "mounts", []corev1.Volume{{Name: "models", VolumeSource: corev1.VolumeSource{Image: &corev1.ImageVolumeSource{Reference: "reg.test/data:1"}}}}
	w.Add(t, mounts)
	testenv.Check(t, standin.Run(t.Context(), w.Rig, mounts))
	scan := harness.NewScan(many)
	scan.Spec.Target.Namespaces = []string{many, last, elsewhere}
	w.Add(t, scan)
	w.sbom.Await(t, "find log", 0, last+" StatefulSet/zebra c0 yes", "Pod/p499", "!more)")
	w.sbom.Await(t, "find log -n "+last, 0, "StatefulSet/zebra", "!Pod/")
	w.sbom.Await(t, "find log -n "+elsewhere, 1)
	w.sbom.Await(t, "get sts/zebra -n "+last, 0, `"name":"log"`)
	w.sbom.Await(t, "find mounted", 0, "reg.test/data:1 (by tag,", "Pod/mounts volume/models yes")

	// The events of a scan in another namespace.
	events := "events --nats-ca " + w.Dir + "/ca.crt --nats-url " + strings.Replace(w.NATS.URL(), "://", "://"+natsd.Admin+":"+natsd.Admin+"@", 1) + " -n "
	w.sbom.Await(t, events+last, 0, "image.scanned "+many+"/"+scan.Name+" run 1 reg.test/sidecar:1", "!app:1", "!scan.started")
	w.Remove(t, mounts)
	w.sbom.Await(t, events+elsewhere, 0, "image.left "+many+"/"+scan.Name+" run 1 reg.test/app:1", "!sidecar")
	w.sbom.Await(t, events+many, 0, "scan.started", "app:1")

	// Another scan sees the same image in its own namespace, and has an SBOM that the catalog cannot read.
	second := harness.NewScan(w.Namespace(t))
	second.Spec.Output.PVC.ClaimName = "unmounted"
	w.pod(second.Namespace, "tenant", "reg.test/sidecar:1")
	w.Add(t, second)
	w.sbom.Await(t, "find log -n "+second.Namespace, 0, "StatefulSet/tenant", "!zebra")
	id := many + "/" + w.AwaitImageScan(t, scan, "reg.test/sidecar:1", stocktake.PhaseScanned).Name
	if _, page := w.get(w.catalog.Local+"/images/"+id, ""); !strings.Contains(page, "StatefulSet/tenant in "+second.Namespace) || !strings.Contains(page, "StatefulSet/zebra") {
		t.Errorf("the image's page is %.1500s", page)
	}
}
