package feed

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

// Object is the little that is kept of a pod, a workload, an owner, a namespace or a node. A large
// cluster's pods would not fit in the watcher whole.
type Object struct {
	// ObjectMeta holds the name, namespace, resource version, creation time and labels. A workload's
	// labels include its templates'.
	metav1.ObjectMeta
	Kind string
	// Owner is its controller, if it has one.
	Owner Owner
	Node  string
	// Ended is when a pod succeeded, failed or was deleted, and otherwise zero.
	Ended time.Time
	// Started is set for a pod of which some container has started.
	Started bool
	// Idle is set for a CronJob, and for a workload that is suspended, paused or scaled to zero.
	Idle bool
	// Finished is set for a Job that will start no more pods.
	Finished   bool
	Containers []Container
	// Secrets and Accounts are its pull secrets and ServiceAccounts, as namespace/name.
	Secrets, Accounts []string
}

// Owner names a controller in the same namespace.
type Owner struct{ APIVersion, Kind, Name string }

// Container is a regular, init or ephemeral container, or an image volume.
type Container struct {
	Name    string
	Volume  bool
	Image   string
	ImageID string
	// Platform is what its node selector asks for, if anything.
	Platform  string
	NeverPull bool
	// Since is when the wait for its ImageID began. A template has none to wait for.
	Since time.Time
	// instance identifies the container that the status describes, and startedAs is the ref that it
	// was started from. They tell when an edit of the pod has left its ImageID behind.
	instance  uint64
	startedAs string
}

func (c Container) same(other Container) bool {
	c.instance = other.instance // a restart changes no scope
	return c == other
}

// same reports whether nothing that decides a scope differs.
func (o *Object) same(other *Object) bool {
	return o.Owner == other.Owner && o.Node == other.Node && o.Ended.Equal(other.Ended) &&
		o.Started == other.Started && o.Idle == other.Idle && o.Finished == other.Finished && maps.Equal(o.Labels, other.Labels) &&
		slices.EqualFunc(o.Containers, other.Containers, Container.same) && slices.Equal(o.Secrets, other.Secrets) && slices.Equal(o.Accounts, other.Accounts)
}

func fromMeta(meta metav1.Object) *Object {
	object := &Object{ObjectMeta: metav1.ObjectMeta{
		Name:              meta.GetName(),
		Namespace:         shared(meta.GetNamespace()),
		ResourceVersion:   meta.GetResourceVersion(),
		CreationTimestamp: meta.GetCreationTimestamp(),
		Labels:            meta.GetLabels(),
	}}
	if owner := metav1.GetControllerOfNoCopy(meta); owner != nil {
		object.Owner = Owner{APIVersion: shared(owner.APIVersion), Kind: shared(owner.Kind), Name: shared(owner.Name)}
	}
	return object
}

// FromWorkload keeps what decides the images of a workload's templates.
func FromWorkload(kind *podspec.Kind, workload *unstructured.Unstructured) *Object {
	object := fromMeta(workload)
	object.Kind = shared(workload.GetKind())
	replicas, found, _ := unstructured.NestedInt64(workload.Object, "spec", "replicas")
	// A Deployment's earlier revisions name images that no longer run, and may no longer exist.
	if kind.Resource == ReplicaSets && object.Owner.Name != "" && found && replicas == 0 {
		return object
	}
	suspended, _, _ := unstructured.NestedBool(workload.Object, "spec", "suspend")
	paused, _, _ := unstructured.NestedBool(workload.Object, "spec", "paused")
	object.Idle, object.Finished = kind.Resource == CronJobs || suspended || paused || found && replicas == 0, kind.Resource == Jobs && finished(workload)
	for _, template := range kind.Templates(workload.Object) {
		object.Labels = labels.Merge(template.Labels, object.Labels)
		object.addCredentials(&template.Spec)
		for _, c := range slices.Concat(template.Spec.InitContainers, template.Spec.Containers) {
			object.Containers = append(object.Containers, containerOf(&template.Spec, &c))
		}
		object.Containers = append(object.Containers, imageVolumes(&template.Spec, nil)...)
	}
	return object
}

func finished(job *unstructured.Unstructured) bool {
	conditions, _, _ := unstructured.NestedSlice(job.Object, "status", "conditions")
	return slices.ContainsFunc(conditions, func(item any) bool {
		condition, _ := item.(map[string]any)
		return condition["status"] == "True" && (condition["type"] == "Complete" || condition["type"] == "Failed")
	})
}

// imageVolumes have no wait for a digest, since most kubelets never report one.
func imageVolumes(spec *corev1.PodSpec, statuses []corev1.ContainerStatus) (volumes []Container) {
	for _, volume := range spec.Volumes {
		if volume.Image == nil {
			continue
		}
		c := containerOf(spec, &corev1.Container{Name: "volume/" + volume.Name, Image: volume.Image.Reference, ImagePullPolicy: volume.Image.PullPolicy})
		c.Volume = true
		for _, status := range statuses {
			for _, mount := range status.VolumeMounts {
				if mount.Name == volume.Name && mount.VolumeStatus != nil && mount.VolumeStatus.Image != nil {
					c.ImageID = shared(mount.VolumeStatus.Image.ImageRef)
				}
			}
		}
		volumes = append(volumes, c)
	}
	return volumes
}

func containerOf(spec *corev1.PodSpec, c *corev1.Container) Container {
	return Container{Name: shared(c.Name), Image: shared(strings.TrimSpace(c.Image)), Platform: shared(Platform(spec.NodeSelector)), NeverPull: c.ImagePullPolicy == corev1.PullNever}
}

func (o *Object) addCredentials(spec *corev1.PodSpec) {
	// The API server admits any text as a pull secret's name.
	add := func(list []string, name string) []string {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return list
		}
		return append(list, shared(o.Namespace+"/"+name))
	}
	o.Accounts = add(o.Accounts, cmp.Or(spec.ServiceAccountName, "default"))
	for _, secret := range spec.ImagePullSecrets {
		o.Secrets = add(o.Secrets, strings.TrimSpace(secret.Name))
	}
}

// Platform reads a node's labels, or a selector of them. It returns "" if they name no architecture.
func Platform(labels map[string]string) string {
	if labels[corev1.LabelArchStable] == "" {
		return ""
	}
	return fmt.Sprintf("%.63s/%.63s", cmp.Or(labels[corev1.LabelOSStable], "linux"), labels[corev1.LabelArchStable])
}

// shared lets the replicas of a workload hold one copy of a string.
func shared(text string) string { return unique.Make(text).Value() }
