package repo

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestAnEmptyDatabaseURLTurnsDownloadsOff(t *testing.T) {
	for _, empty := range []string{"", "null"} {
		pod := renderPods(t, "--set", "matcher.database.url="+empty)["matcher"]
		if args := pod.Spec.Containers[0].Args; !slices.Contains(args, "--database-url=") {
			t.Errorf("with %q, the arguments are %q", empty, args)
		}
	}
}

func TestAMatcherThatIsOffLeavesNoTrace(t *testing.T) {
	const monitored = "crds.install=false,monitoring.serviceMonitor=true,"
	for values, want := range map[string]bool{
		"matcher.enabled=true":  true,
		"matcher.enabled=false": false,
		"catalog.enabled=false": false,
	} {
		var traces []string
		for _, object := range render(t, "--set", monitored+values) {
			if strings.Contains(string(testenv.Must(object.MarshalJSON())(t)), "matcher") {
				traces = append(traces, object.GetKind()+"/"+object.GetName())
			}
		}
		if (len(traces) > 0) != want {
			t.Errorf("with %s, these objects mention the matcher: %v", values, traces)
		}
	}
}

func TestTheMatcherIsGivenWhatItNeedsToReachAMirror(t *testing.T) {
	pod := renderPods(t, "--set", "matcher.database.url=oci://mirror.test/db:6,matcher.database.secretName=login",
		"--set", "proxy.secret=egress,caBundle.configMap=roots")["matcher"]
	container := pod.Spec.Containers[0]
	if got := flagValue(pod, "database-url"); got != "oci://mirror.test/db:6" {
		t.Errorf("the URL is %q", got)
	}
	if got := container.EnvFrom[0].SecretRef.Name; got != "egress" {
		t.Errorf("the proxy's Secret is %q", got)
	}
	if got := volumeAt(t, pod, flagValue(pod, "database-credentials-dir")).Secret.SecretName; got != "login" {
		t.Errorf("the credentials come from %q", got)
	}
	certificateDirs := filepath.SplitList(container.Env[0].Value)
	if got := volumeAt(t, pod, certificateDirs[0]).ConfigMap.Name; got != "roots" {
		t.Errorf("the root certificates come from %q", got)
	}
}

func volumeAt(t *testing.T, pod corev1.PodTemplateSpec, path string) corev1.Volume {
	t.Helper()
	for _, mount := range pod.Spec.Containers[0].VolumeMounts {
		for _, volume := range pod.Spec.Volumes {
			if mount.MountPath == path && volume.Name == mount.Name {
				return volume
			}
		}
	}
	t.Fatalf("nothing is mounted at %q", path)
	return corev1.Volume{}
}

func TestTheCatalogsPodDoesNotWaitForNATS(t *testing.T) {
	pod := renderPods(t)["catalog"]
	optional := map[string]bool{}
	for _, source := range volumeAt(t, pod, filepath.Dir(flagValue(pod, "nats-password-file"))).Projected.Sources {
		optional[source.Secret.Name] = source.Secret.Optional != nil && *source.Secret.Optional
	}
	if !maps.Equal(optional, map[string]bool{"stocktake-nats-catalog": true, "stocktake-nats-ca": true}) {
		t.Errorf("the Secrets, and whether each is optional: %v", optional)
	}
}

// The sandbox does not enforce network policies, so no end-to-end test would notice a missing rule.
func TestThePoliciesLetFindingsAndTheirEventsThrough(t *testing.T) {
	for _, connection := range []struct {
		from, to string
		port     int
	}{
		{from: "matcher", to: "catalog", port: 8444},
		{from: "catalog", to: "nats", port: 4222},
	} {
		policy := renderOne[networkingv1.NetworkPolicy](t, "NetworkPolicy", "stocktake-"+connection.to,
			"--set", "networkPolicy.subscribers=null")
		isSource := func(peer networkingv1.NetworkPolicyPeer) bool {
			return peer.PodSelector.MatchLabels["app.kubernetes.io/component"] == connection.from
		}
		allows := func(rule networkingv1.NetworkPolicyIngressRule) bool {
			return rule.Ports[0].Port.IntValue() == connection.port && slices.ContainsFunc(rule.From, isSource)
		}
		if !slices.ContainsFunc(policy.Spec.Ingress, allows) {
			t.Errorf("no rule allows %+v", connection)
		}
	}
}
