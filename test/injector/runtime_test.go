package injector

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/containerd/nri/pkg/adaptation"
	"github.com/sirupsen/logrus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// startNode starts the simulated container runtime and the node plugin.
func (f *fixture) startNode(t *testing.T) {
	dir, err := os.MkdirTemp("/dev/shm", "stocktake")
	if err != nil {
		testenv.SkipOrFail(t, "the plugin's cache needs a tmpfs: %v", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })

	socket := filepath.Join(dir, "nri.sock")
	f.cacheFile = filepath.Join(dir, "cache", "cache.json")
	f.runtime = startRuntime(t, socket)

	testenv.Check(t, f.StartPlugin("--node="+nodeName, "--socket="+socket, "--cache-file="+f.cacheFile, "--sweep=500ms"))
	f.awaitPluginConnected(t)
}

func startRuntime(t *testing.T, socket string) *adaptation.Adaptation {
	logrus.SetOutput(io.Discard)
	// The plugin responds after three quarters of this timeout. A busy machine needs the remaining margin.
	adaptation.SetPluginRequestTimeout(6 * time.Second)

	synchronize := func(ctx context.Context, send adaptation.SyncCB) error {
		_, err := send(ctx, nil, nil)
		return err
	}
	update := func(context.Context, []*adaptation.ContainerUpdate) ([]*adaptation.ContainerUpdate, error) {
		return nil, nil
	}
	missingDir := filepath.Join(filepath.Dir(socket), "none")

	runtime := testenv.Must(adaptation.New("simulated", "v1.0.0", synchronize, update,
		adaptation.WithSocketPath(socket),
		adaptation.WithPluginPath(missingDir),
		adaptation.WithPluginConfigPath(missingDir),
	))(t)
	testenv.Check(t, runtime.Start())
	t.Cleanup(runtime.Stop)
	return runtime
}

// awaitPluginConnected waits until a pod with a malformed annotation is refused, which shows that the runtime calls
// the plugin.
func (f *fixture) awaitPluginConnected(t *testing.T) {
	t.Helper()
	malformed := harness.NewPod("none", "app")
	malformed.Annotations = map[string]string{mappingAnnotation: "{"}

	testenv.Eventually(t, func() error {
		if _, err := f.createContainer(t, malformed, 0); err == nil {
			return errors.New("the plugin is not connected")
		}
		return f.Services["nri"].Probe("/readyz")
	})
}

func sandboxOf(pod *corev1.Pod) *adaptation.PodSandbox {
	return &adaptation.PodSandbox{
		Id:          "sandbox-" + string(pod.UID),
		Name:        pod.Name,
		Namespace:   pod.Namespace,
		Uid:         string(pod.UID),
		Labels:      pod.Labels,
		Annotations: pod.Annotations,
		Ips:         strings.Fields(pod.Status.PodIP),
	}
}

func (f *fixture) removeSandbox(t *testing.T, sandbox *adaptation.PodSandbox) {
	t.Helper()
	testenv.Check(t, f.runtime.RemovePodSandbox(t.Context(), &adaptation.RemovePodSandboxRequest{Pod: sandbox}))
}

// adjustment holds the environment variables and the arguments that the plugin changed in a container.
type adjustment struct {
	Env  map[string]string
	Args []string
}

// createContainer asks the runtime to create the pod's container with the given index.
func (f *fixture) createContainer(t *testing.T, pod *corev1.Pod, index int) (adjustment, error) {
	spec := pod.Spec.Containers[index]
	container := &adaptation.Container{Id: harness.Name(t), Name: spec.Name, Args: spec.Args, Env: []string{"PATH=/bin"}}
	for _, variable := range spec.Env {
		container.Env = append(container.Env, variable.Name+"="+variable.Value)
	}

	request := &adaptation.CreateContainerRequest{Pod: sandboxOf(pod), Container: container}
	response, err := f.runtime.CreateContainer(t.Context(), request)

	adjusted := adjustment{Env: map[string]string{}}
	for _, variable := range response.GetAdjust().GetEnv() {
		adjusted.Env[variable.GetKey()] = variable.GetValue()
	}
	adjusted.Args = append(adjusted.Args, response.GetAdjust().GetArgs()...)
	return adjusted, err
}

// startContainer retries createContainer until it succeeds, as the kubelet does.
func (f *fixture) startContainer(t *testing.T, pod *corev1.Pod, index int) adjustment {
	t.Helper()
	var adjusted adjustment
	testenv.Eventually(t, func() (err error) {
		adjusted, err = f.createContainer(t, pod, index)
		return err
	})
	return adjusted
}

// startPod starts the pod's first container, and returns a database URL with the credentials that it received.
func (f *fixture) startPod(t *testing.T, pod *corev1.Pod) string {
	t.Helper()
	env := f.startContainer(t, pod, 0).Env
	return f.databaseURL(env["DBUSER"], env["DBPASSWORD"])
}

// awaitRefused waits until the pod's first container is refused with an error that contains cause. The test fails if
// the container is ever created.
func (f *fixture) awaitRefused(t *testing.T, pod *corev1.Pod, cause string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		adjusted, err := f.createContainer(t, pod, 0)
		if err == nil {
			t.Fatalf("the container was created with %v, want the error %q", adjusted, cause)
		}
		if !strings.Contains(err.Error(), cause) {
			return fmt.Errorf("want %q in: %w", cause, err)
		}
		return nil
	})
}

// awaitCached waits until the plugin's cache file does, or does not, hold a credential of the pod.
func (f *fixture) awaitCached(t *testing.T, pod *corev1.Pod, want bool) {
	t.Helper()
	testenv.Eventually(t, func() error {
		data, err := os.ReadFile(f.cacheFile)
		if err != nil {
			return err
		}
		var entries map[string]struct{ Pod struct{ UID types.UID } }
		if err := json.Unmarshal(data, &entries); err != nil {
			return err
		}

		cached := false
		for _, entry := range entries {
			cached = cached || entry.Pod.UID == pod.UID
		}
		if cached != want {
			return fmt.Errorf("the pod is cached: got %t, want %t", cached, want)
		}
		return nil
	})
}
