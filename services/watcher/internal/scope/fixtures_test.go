package scope

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/informers"
)

const app = "reg.test/app"

var (
	// created is when the scan and every pod were created.
	created  = time.Date(2026, time.January, 2, 12, 0, 0, 0, time.UTC)
	settings = Settings{
		ReleaseNamespace: "stocktake",
		DefaultPlatform:  "linux/amd64",
		DigestWait:       30 * time.Second,
		GracePeriod:      15 * time.Minute,
	}

	digestA = "sha256:" + strings.Repeat("a", 64)
	digestB = "sha256:" + strings.Repeat("b", 64)
	appAtA  = app + "@" + digestA
	appAtB  = app + "@" + digestB
)

// fakeCluster serves a scan of pods. Each ReplicaSet belongs to the Deployment "web", and each node is named
// after its architecture.
type fakeCluster []*informers.Object

func (c fakeCluster) Objects() []*informers.Object {
	return slices.DeleteFunc(slices.Clone(c), func(o *informers.Object) bool { return o.Kind != "Pod" })
}

func (c fakeCluster) OtherWorkloads() []*informers.Object {
	return slices.DeleteFunc(slices.Clone(c), func(o *informers.Object) bool {
		return o.Kind == "Pod" || o.Kind == "Node" || o.Kind == "Namespace"
	})
}

func (c fakeCluster) Namespace(name string) *informers.Object {
	for _, object := range c {
		if object.Kind == "Namespace" && object.Name == name {
			return object
		}
	}
	return nil
}

func (c fakeCluster) Nodes() []*informers.Object {
	return slices.DeleteFunc(slices.Clone(c), func(o *informers.Object) bool { return o.Kind != "Node" })
}

func (fakeCluster) ReadsPods() bool { return true }

func (fakeCluster) Owner(_ string, owner informers.Owner) *informers.Object {
	if owner.Kind != "ReplicaSet" {
		return nil
	}
	return &informers.Object{Owner: informers.Owner{Kind: "Deployment", Name: "web"}}
}

func (fakeCluster) Platform(node string) string {
	if node == "" {
		return ""
	}
	return "linux/" + node
}

type option func(*informers.Object)

func pod(image, imageID string, options ...option) *informers.Object {
	object := &informers.Object{
		ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "p", CreationTimestamp: metav1.NewTime(created)},
		Kind:       "Pod",
		Containers: []informers.Container{{Name: "main", Image: image, ImageID: imageID, WaitingSince: created}},
	}
	for _, apply := range options {
		apply(object)
	}
	return object
}

// workload returns a workload named "web" whose template has the image "template".
func workload(kind string, options ...option) *informers.Object {
	object := pod("template", "", options...)
	object.Kind = kind
	object.Name = "web"
	return object
}

func named(name string) option { return func(o *informers.Object) { o.Name = name } }

func inNamespace(namespace string) option {
	return func(o *informers.Object) { o.Namespace = namespace }
}

func onNode(node string) option { return func(o *informers.Object) { o.Node = node } }

func labelled(key, value string) option {
	return func(o *informers.Object) { o.Labels = map[string]string{key: value} }
}

func ownedBy(kind string) option {
	return func(o *informers.Object) { o.Owner = informers.Owner{Kind: kind, Name: "web"} }
}

func endedAfter(age time.Duration) option {
	return func(o *informers.Object) { o.EndedAt = created.Add(age) }
}

func neverPull(o *informers.Object) { o.Containers[0].NeverPull = true }

// resolve returns the scope of a scan that selects everything, when the scan and the pods have the given age.
func resolve(cluster Cluster, age time.Duration) Scope {
	return Resolve(settings, scanspec.Target{Selector: labels.Everything()}, cluster, created, created.Add(age))
}

// image is the part of an Image message that the tests compare.
type image struct {
	Refs   []string
	Digest string
	// Platform is empty for the default platform.
	Platform                 string
	Aliases, PullSecrets     []string
	ConfigDigest, SideLoaded bool
	Problem                  string
	Gone                     bool
}

func refs(refs ...string) []string { return refs }

func checkImages(t *testing.T, scope Scope, want []image) {
	t.Helper()
	var got []image
	for _, message := range scope.Images {
		summary := image{
			Refs:         message.Refs,
			Digest:       message.Digest,
			Aliases:      message.Aliases,
			PullSecrets:  message.Pull.Secrets,
			ConfigDigest: message.Pull.ConfigDigest,
			SideLoaded:   message.Pull.SideLoaded,
			Gone:         !message.InScope(),
		}
		if message.Platform != settings.DefaultPlatform {
			summary.Platform = cmp.Or(message.Platform, "none")
		}
		if message.Problem != nil {
			summary.Problem = message.Problem.Reason
		}
		got = append(got, summary)
	}

	slices.SortFunc(got, func(a, b image) int {
		return cmp.Or(slices.Compare(a.Refs, b.Refs), cmp.Compare(a.Digest, b.Digest), cmp.Compare(a.Platform, b.Platform))
	})
	if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("images (-want +got):\n%s", diff)
	}
}
