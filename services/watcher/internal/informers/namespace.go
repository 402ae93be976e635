package informers

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// oneNamespace lists and watches a single Namespace object, with only a Role in that namespace. The API server checks
// Roles only if the name is in the request's path, so a field selector would need a ClusterRole.
type oneNamespace struct {
	client corev1client.CoreV1Interface
	name   string
}

// List leaves the resource version empty, because the object's own may be too old to watch from.
func (n oneNamespace) List(ctx context.Context, _ metav1.ListOptions) (*corev1.NamespaceList, error) {
	namespace, err := n.client.Namespaces().Get(ctx, n.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return &corev1.NamespaceList{Items: []corev1.Namespace{*namespace}}, nil
}

// Watch uses the deprecated /watch/ path, which is the only one that takes a name.
func (n oneNamespace) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	request := n.client.RESTClient().Get().AbsPath("/api/v1/watch/namespaces", n.name)
	return request.VersionedParams(&options, scheme.ParameterCodec).Watch(ctx)
}

func fromNamespace(meta metav1.Object, ownerKeys OwnerKeys) *Object {
	object := fromMeta(meta, ownerKeys)
	object.UID = meta.GetUID()
	return object
}
