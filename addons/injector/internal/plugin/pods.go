package plugin

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
)

const podReadTimeout = 10 * time.Second

// PodClient reads pods from the API server. A full clientset would link every API type, and double the plugin's
// memory use.
type PodClient struct{ client rest.Interface }

// NewPodClient returns a client without rate limiting. It does not contact the API server.
func NewPodClient(cluster *rest.Config) (PodClient, error) {
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return PodClient{}, err
	}

	config := rest.CopyConfig(cluster)
	config.APIPath = "/api"
	config.GroupVersion = &corev1.SchemeGroupVersion
	config.QPS = -1
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()

	client, err := rest.RESTClientFor(config)
	return PodClient{client: client}, err
}

// Get returns a nil pod if it does not exist.
func (c PodClient) Get(ctx context.Context, namespace, name string) (*corev1.Pod, error) {
	var pod corev1.Pod
	err := c.client.Get().Namespace(namespace).Resource("pods").Name(name).Timeout(podReadTimeout).Do(ctx).Into(&pod)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the pod from the API server: %w", err)
	}
	return &pod, nil
}
