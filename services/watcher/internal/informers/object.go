package informers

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
	"k8s.io/apimachinery/pkg/util/validation"
)

// Object holds the few fields that the watcher needs of a pod, a workload, a namespace or a node. The full
// pods of a large cluster would not fit in the watcher's memory.
type Object struct {
	// ObjectMeta holds only the name, namespace, resource version, creation time and labels. A workload's
	// labels include the labels of its pod templates. A namespace also has its UID.
	metav1.ObjectMeta
	Kind string
	// Owner is the object's controller. It is zero if there is none.
	Owner Owner
	// DeclaredOwner is who is responsible for the object, according to its labels and annotations or else to those of
	// its pod templates. The annotations themselves are not kept.
	DeclaredOwner string
	Node          string
	// EndedAt is when a pod succeeded, failed or was deleted. It is zero until then.
	EndedAt time.Time
	// ForceDeleted is true for a pod that was deleted before its kubelet had reported its end.
	ForceDeleted bool
	// Started is true for a pod in which a container has started.
	Started bool
	// Idle is true for a CronJob, and for a workload that is suspended, paused or scaled to zero.
	Idle bool
	// Finished is true for a Job that will start no more pods.
	Finished   bool
	Containers []Container
	// PullSecrets and ServiceAccounts are listed as namespace/name.
	PullSecrets, ServiceAccounts []string
}

// Owner names a controller in the same namespace.
type Owner struct{ APIVersion, Kind, Name string }

// Container is a regular, init or ephemeral container, or an image volume.
type Container struct {
	Name     string
	IsVolume bool
	// Image is the ref in the pod spec.
	Image string
	// ImageID is what the kubelet reports for Image. It is empty until the image has been pulled.
	ImageID string
	// Platform is the platform in the pod's node selector, or "".
	Platform  string
	NeverPull bool
	// WaitingSince is when the container began to wait for its ImageID. It is zero in a pod template.
	WaitingSince time.Time
	// Stuck is true while the kubelet reports why it cannot start a container that has no ImageID.
	Stuck bool
	// StartedAt is when the pod first started the container with this ImageID, as far as is known.
	StartedAt time.Time

	// idHash is a hash of the containerID in the pod's status, and startedImage is the ref that this container
	// was started from. Together they show when the status still describes an image that was edited away.
	idHash       uint64
	startedImage string
}

func (c Container) equalForScope(other Container) bool {
	c.idHash = other.idHash // A restart does not affect any scope.
	return c == other
}

// equalForScope reports whether two versions of an object agree in every field that affects a scan's scope.
func (o *Object) equalForScope(other *Object) bool {
	return o.Owner == other.Owner &&
		o.DeclaredOwner == other.DeclaredOwner &&
		o.Node == other.Node &&
		o.EndedAt.Equal(other.EndedAt) &&
		o.Started == other.Started &&
		o.Idle == other.Idle &&
		o.Finished == other.Finished &&
		maps.Equal(o.Labels, other.Labels) &&
		slices.EqualFunc(o.Containers, other.Containers, Container.equalForScope) &&
		slices.Equal(o.PullSecrets, other.PullSecrets) &&
		slices.Equal(o.ServiceAccounts, other.ServiceAccounts)
}

func fromMeta(meta metav1.Object, ownerKeys OwnerKeys) *Object {
	object := &Object{ObjectMeta: metav1.ObjectMeta{
		Name:              meta.GetName(),
		Namespace:         intern(meta.GetNamespace()),
		ResourceVersion:   meta.GetResourceVersion(),
		CreationTimestamp: meta.GetCreationTimestamp(),
		Labels:            meta.GetLabels(),
	}}
	object.DeclaredOwner = ownerKeys.ownerOf(meta)
	if owner := metav1.GetControllerOfNoCopy(meta); owner != nil {
		object.Owner = Owner{APIVersion: intern(owner.APIVersion), Kind: intern(owner.Kind), Name: intern(owner.Name)}
	}
	return object
}

func newContainer(spec *corev1.PodSpec, container *corev1.Container) Container {
	return Container{
		Name:      intern(container.Name),
		Image:     intern(strings.TrimSpace(container.Image)),
		Platform:  intern(Platform(spec.NodeSelector)),
		NeverPull: container.ImagePullPolicy == corev1.PullNever,
	}
}

// addImageVolumes leaves WaitingSince zero, because most kubelets never report a volume's digest.
func (o *Object) addImageVolumes(spec *corev1.PodSpec, statuses []corev1.ContainerStatus) {
	for i := range spec.Volumes {
		volume := &spec.Volumes[i]
		if volume.Image == nil {
			continue
		}
		container := newContainer(spec, &corev1.Container{
			Name:            "volume/" + volume.Name,
			Image:           volume.Image.Reference,
			ImagePullPolicy: volume.Image.PullPolicy,
		})
		container.IsVolume = true
		container.ImageID = volumeImageID(volume.Name, statuses)
		o.Containers = append(o.Containers, container)
	}
}

func volumeImageID(volume string, statuses []corev1.ContainerStatus) (imageID string) {
	for i := range statuses {
		for _, mount := range statuses[i].VolumeMounts {
			if mount.Name == volume && mount.VolumeStatus != nil && mount.VolumeStatus.Image != nil {
				imageID = intern(mount.VolumeStatus.Image.ImageRef)
			}
		}
	}
	return imageID
}

func (o *Object) addCredentials(spec *corev1.PodSpec) {
	o.ServiceAccounts = appendValidName(o.ServiceAccounts, o.Namespace, cmp.Or(spec.ServiceAccountName, "default"))
	for _, secret := range spec.ImagePullSecrets {
		o.PullSecrets = appendValidName(o.PullSecrets, o.Namespace, strings.TrimSpace(secret.Name))
	}
}

// appendValidName skips an invalid name, because the API server accepts any text as a pull secret's name.
func appendValidName(list []string, namespace, name string) []string {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return list
	}
	return append(list, intern(namespace+"/"+name))
}

// Platform returns os/architecture from a node's labels or a node selector, or "" if they have no architecture.
func Platform(labels map[string]string) string {
	architecture := labels[corev1.LabelArchStable]
	if architecture == "" {
		return ""
	}
	return fmt.Sprintf("%.63s/%.63s", cmp.Or(labels[corev1.LabelOSStable], "linux"), architecture)
}

// intern lets the replicas of a workload share one copy of a string.
func intern(text string) string { return unique.Make(text).Value() }
