// Package harness lets a test act as a user of any cluster that has Stocktake installed.
package harness

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/pkg/api"
)

// ReleaseNamespace is the namespace that the chart is installed in.
const ReleaseNamespace = "stocktake"

// RestrictedLabel enforces the "restricted" Pod Security Standard, as an argument of `kubectl label namespace`.
const RestrictedLabel = "pod-security.kubernetes.io/enforce=restricted"

// Cluster is an uncached client with an administrator's permissions.
type Cluster struct {
	client.WithWatch
	Config *rest.Config
	Jobs   *JobLog
}

// Connect returns a client for the cluster. It records the cluster's scan Jobs in Jobs until ctx ends.
func Connect(ctx context.Context, config *rest.Config) (*Cluster, error) {
	log.SetLogger(logr.Discard())
	config = rest.CopyConfig(config)
	config.QPS = -1

	clientScheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(scheme.AddToScheme, api.AddToScheme, v1beta1.AddToScheme, v1beta2.AddToScheme)
	if err := builder.AddToScheme(clientScheme); err != nil {
		return nil, err
	}
	uncached, err := client.NewWithWatch(config, client.Options{Scheme: clientScheme})
	if err != nil {
		return nil, err
	}

	jobs, err := startJobLog(ctx, config)
	return &Cluster{WithWatch: uncached, Config: config, Jobs: jobs}, err
}

// Add creates objects, and deletes them when the test ends.
func (c *Cluster) Add(t testing.TB, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		testenv.Check(t, c.Create(t.Context(), object))
		t.Cleanup(func() { c.Remove(t, object) })
	}
}

// Remove deletes an object with no grace period, if it still exists. It also works during a test's cleanup.
func (c *Cluster) Remove(t testing.TB, object client.Object) {
	t.Helper()
	background := client.PropagationPolicy(metav1.DeletePropagationBackground)
	err := c.Delete(context.WithoutCancel(t.Context()), object, client.GracePeriodSeconds(0), background)
	testenv.Check(t, client.IgnoreNotFound(err))
}

// Edit reads an object, calls change and updates the object. It retries on any error, such as a conflict.
func (c *Cluster) Edit(t testing.TB, object client.Object, change func()) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if err := c.Get(t.Context(), client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		change()
		return c.Update(t.Context(), object)
	})
}

// Token returns a token for a ServiceAccount, valid for one day.
func (c *Cluster) Token(namespace, name string) (string, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))},
	}
	err := c.SubResource("token").Create(context.Background(), account, request)
	return request.Status.Token, err
}

var invalidNameChars = regexp.MustCompile(`[^a-z0-9]+`)

// Name returns a unique object name that starts with the test's name.
func Name(t testing.TB) string {
	name := invalidNameChars.ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "-")
	return fmt.Sprintf("%s-%s", strings.Trim(name[:min(len(name), 24)], "-"), rand.String(5))
}

// Namespace creates a namespace with a default ServiceAccount, and deletes it when the test ends.
func (c *Cluster) Namespace(t testing.TB) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Name(t)}}
	c.Add(t, namespace)
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "default"}}
	testenv.Check(t, client.IgnoreAlreadyExists(c.Create(t.Context(), account)))
	return namespace.Name
}

// NewPod returns a pod with a container for each image. The containers are named c0, c1 and so on.
func NewPod(namespace string, images ...string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "app-"}}
	for i, image := range images {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: fmt.Sprint("c", i), Image: image})
	}
	return pod
}

// NewPVC returns a PVC of the default StorageClass.
func NewPVC(namespace, name string, mode corev1.PersistentVolumeAccessMode) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{mode},
			Resources: corev1.VolumeResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("10Gi")},
			},
		},
	}
}
