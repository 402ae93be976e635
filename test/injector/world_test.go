// Package injector tests that add-on against a real API server, Vault and PostgreSQL. The runtime is a
// stand-in, made of the NRI library that containerd embeds, and no container runs.
package injector

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/containerd/nri/pkg/adaptation"
	"github.com/sirupsen/logrus"
	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

const (
	node              = "node1"
	mappingAnnotation = vaultref.Prefix + "nri-mapping"
	records           = "vault-injector/metadata/kubernetes/stocktake/"
)

type world struct {
	*rig.Rig
	vault *harness.Vault
	// toVault stands between the add-on and Vault.
	toVault       *rig.FaultProxy
	runtime       *adaptation.Adaptation
	socket, cache string
}

// newWorld starts the webhook, with more flags for helm.
func newWorld(t *testing.T, flags ...string) *world {
	w, address := &world{Rig: rig.For(t)}, testenv.Must(testenv.FreeAddress())(t)
	w.vault, w.toVault = w.StartVault(t, harness.StartPostgres(t, "127.0.0.1"), address, ""), rig.NewFaultProxy(t, address)
	flags = append(flags, "--set", "injector.vault.address=http://"+w.toVault.Address)
	testenv.Check(t, w.StartWebhookAddon(harness.ReleaseNamespace, "injector", []string{"--sweep=1s", "--grace=5s"}, flags...))
	return w
}

func (w *world) startNode(t *testing.T) {
	dir, err := os.MkdirTemp("/dev/shm", "stocktake")
	if err != nil {
		testenv.SkipOrFail(t, "the plugin's cache needs a tmpfs: %v", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	w.socket, w.cache = filepath.Join(dir, "nri.sock"), filepath.Join(dir, "cache", "cache.json")
	w.startRuntime(t)
	testenv.Check(t, w.StartPlugin("--node="+node, "--socket="+w.socket, "--cache-file="+w.cache, "--sweep=500ms"))
	w.awaitPlugin(t)
}

func (w *world) startRuntime(t *testing.T) {
	logrus.SetOutput(io.Discard)
	adaptation.SetPluginRequestTimeout(6 * time.Second) // the plugin answers a quarter before that, which a busy machine needs
	sync := func(ctx context.Context, send adaptation.SyncCB) error { _, err := send(ctx, nil, nil); return err }
	update := func(context.Context, []*adaptation.ContainerUpdate) ([]*adaptation.ContainerUpdate, error) {
		return nil, nil
	}
	empty := filepath.Join(filepath.Dir(w.socket), "none")
	w.runtime = testenv.Must(adaptation.New("stand-in", "v1.0.0", sync, update,
		adaptation.WithSocketPath(w.socket), adaptation.WithPluginPath(empty), adaptation.WithPluginConfigPath(empty)))(t)
	testenv.Check(t, w.runtime.Start())
	t.Cleanup(w.runtime.Stop)
}

// awaitPlugin waits until the runtime consults the plugin, which then refuses a broken annotation.
func (w *world) awaitPlugin(t *testing.T) {
	t.Helper()
	broken := harness.NewPod("none", "app")
	broken.Annotations = map[string]string{mappingAnnotation: "{"}
	testenv.Eventually(t, func() error {
		if _, err := w.create(t, broken, 0); err == nil {
			return errors.New("the plugin is not connected")
		}
		return w.Services["nri"].Probe("/readyz")
	})
}

func sandboxOf(pod *corev1.Pod) *adaptation.PodSandbox {
	return &adaptation.PodSandbox{Id: "sandbox-" + string(pod.UID), Name: pod.Name, Namespace: pod.Namespace, Uid: string(pod.UID), Labels: pod.Labels, Annotations: pod.Annotations}
}

// create returns the variables that the plugin changes in one of a pod's containers, and its arguments as "args".
func (w *world) create(t *testing.T, pod *corev1.Pod, index int) (map[string]string, error) {
	spec := pod.Spec.Containers[index]
	container := &adaptation.Container{Id: harness.Name(t), Name: spec.Name, Args: spec.Args, Env: []string{"PATH=/bin"}}
	for _, variable := range spec.Env {
		container.Env = append(container.Env, variable.Name+"="+variable.Value)
	}
	reply, err := w.runtime.CreateContainer(t.Context(), &adaptation.CreateContainerRequest{Pod: sandboxOf(pod), Container: container})
	changed := map[string]string{}
	for _, variable := range reply.GetAdjust().GetEnv() {
		changed[variable.GetKey()] = variable.GetValue()
	}
	if args := reply.GetAdjust().GetArgs(); len(args) > 0 {
		changed["args"] = strings.Join(args, " ")
	}
	return changed, err
}

// start tries again, as kubelet does, and returns the URL of the first container's login.
func (w *world) start(t *testing.T, pod *corev1.Pod) string {
	t.Helper()
	var env map[string]string
	testenv.Eventually(t, func() (err error) { env, err = w.create(t, pod, 0); return err })
	return w.loginOf(env["DBUSER"], env["DBPASSWORD"])
}

func (w *world) loginOf(user, password string) string {
	return w.vault.DB.URL(url.UserPassword(user, password).String())
}

func (w *world) refuses(t *testing.T, pod *corev1.Pod, part string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		env, err := w.create(t, pod, 0)
		if err == nil {
			t.Fatalf("the container would start, with %v; want %q", env, part)
		} else if !strings.Contains(err.Error(), part) {
			return fmt.Errorf("want %q in: %w", part, err)
		}
		return nil
	})
}

// newPod returns one with two containers on the node, which has opted in.
func newPod(namespace string, annotations ...string) *corev1.Pod {
	pod := harness.NewPod(namespace, "app", "sidecar")
	pod.Spec.NodeName = node
	return harness.OptIn(pod, annotations...)
}

// addPod adds a namespace, a database role for it and a pod.
func (w *world) addPod(t *testing.T, ttl, maxTTL string) (pod *corev1.Pod, role string) {
	namespace := w.Namespace(t)
	role = w.vault.DatabaseRole(t, namespace, ttl, maxTTL)
	pod = newPod(namespace, "db.role", role)
	w.Add(t, pod)
	return pod, role
}

func (w *world) finish(t *testing.T, pod *corev1.Pod) {
	pod.Status.Phase = corev1.PodSucceeded
	testenv.Check(t, w.Status().Update(t.Context(), pod))
}

func (w *world) awaitCached(t *testing.T, pod *corev1.Pod, want bool) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if data, err := os.ReadFile(w.cache); err != nil || strings.Contains(string(data), string(pod.UID)) != want {
			return errors.Join(err, fmt.Errorf("the pod being in the cache is not %t", want))
		}
		return nil
	})
}

func (w *world) awaitRecords(t *testing.T, owner string, count int) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if found := w.vault.List(t, records+owner); len(found) != count {
			return fmt.Errorf("the records are %v, want %d", found, count)
		}
		return nil
	})
}

// awaitRenewal returns once a lease has outlived the end that it now has.
func (w *world) awaitRenewal(t *testing.T, role string) {
	t.Helper()
	id := "databases/creds/" + role + "/" + w.vault.Leases(t, role)[0]
	look := func(field string) string {
		text, _ := testenv.Must(w.vault.Sys().Lookup(id))(t).Data[field].(string)
		return text
	}
	end := look("expire_time")
	testenv.Eventually(t, func() error {
		if renewed := look("last_renewal"); renewed < end {
			return fmt.Errorf("it was last renewed at %q", renewed)
		}
		return nil
	})
}
