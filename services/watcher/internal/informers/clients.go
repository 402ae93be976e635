package informers

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// clients holds an API client for each way in which an informer reads objects.
type clients struct {
	core     corev1client.CoreV1Interface
	metadata metadata.Interface
	dynamic  dynamic.Interface
}

func newClients(config *rest.Config) (clients, error) {
	protobufConfig := rest.CopyConfig(config)
	protobufConfig.ContentType = runtime.ContentTypeProtobuf
	coreClient, err := corev1client.NewForConfig(protobufConfig)
	if err != nil {
		return clients{}, err
	}
	metadataClient, err := metadata.NewForConfig(config)
	if err != nil {
		return clients{}, err
	}
	dynamicClient, err := dynamic.NewForConfig(config)
	if err != nil {
		return clients{}, err
	}
	return clients{core: coreClient, metadata: metadataClient, dynamic: dynamicClient}, nil
}

// start chooses the client and the transform for a key, and runs the informer until ctx ends.
func (i *informer) start(ctx context.Context, clients clients, key Key, ownerKeys OwnerKeys) {
	switch {
	case key.Templates != nil:
		i.transform = func(item any) *Object {
			return fromWorkload(key.Templates, item.(*unstructured.Unstructured), ownerKeys)
		}
		client := clients.dynamic.Resource(key.Resource).Namespace(key.Namespace)
		go i.run(ctx, newListWatch(client), &unstructured.Unstructured{})

	case key.Resource == Pods:
		i.transform = func(item any) *Object {
			pod := item.(*corev1.Pod)
			return fromPod(pod, i.state().Get(pod.Namespace, pod.Name), ownerKeys)
		}
		i.deletedPods = newIndexer(keyByAddress)
		go i.run(ctx, newListWatch(clients.core.Pods(key.Namespace)), &corev1.Pod{})

	case key.Resource == Namespaces && key.Namespace != metav1.NamespaceAll:
		i.transform = func(item any) *Object { return fromNamespace(item.(metav1.Object), ownerKeys) }
		go i.run(ctx, newListWatch(oneNamespace{client: clients.core, name: key.Namespace}), &corev1.Namespace{})

	default:
		i.transform = func(item any) *Object {
			if key.Resource == Namespaces {
				return fromNamespace(item.(metav1.Object), ownerKeys)
			}
			object := fromMeta(item.(metav1.Object), ownerKeys)
			if key.Resource == ReplicaSets {
				object.Kind = "ReplicaSet"
			}
			return object
		}
		client := clients.metadata.Resource(key.Resource).Namespace(key.Namespace)
		go i.run(ctx, newListWatch(client), &metav1.PartialObjectMetadata{})
	}
}

// resourceClient is what the typed, the metadata and the dynamic clients have in common.
type resourceClient[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func newListWatch[List runtime.Object](client resourceClient[List]) *cache.ListWatch {
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return client.List(ctx, options)
		},
		WatchFuncWithContext: client.Watch,
	}
}
