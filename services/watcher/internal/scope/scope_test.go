package scope

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/feed"
)

var (
	created  = time.Date(2026, time.January, 2, 12, 0, 0, 0, time.UTC)
	settings = Settings{Namespace: "stocktake", DefaultPlatform: "linux/amd64", DigestWait: 30 * time.Second, Linger: 15 * time.Minute}
)

func digest(digit string) string { return "sha256:" + strings.Repeat(digit, 64) }

// pods is a cluster in which each ReplicaSet belongs to the Deployment "web", and each node is named
// after its architecture.
type pods []*feed.Object

func (p pods) Objects() []*feed.Object {
	return slices.DeleteFunc(slices.Clone(p), func(o *feed.Object) bool { return o.Kind != "Pod" })
}

func (p pods) OtherWorkloads() []*feed.Object {
	return slices.DeleteFunc(slices.Clone(p), func(o *feed.Object) bool { return o.Kind == "Pod" })
}

func (pods) ReadsPods() bool { return true }

func (pods) Owner(_ string, owner feed.Owner) *feed.Object {
	if owner.Kind != "ReplicaSet" {
		return nil
	}
	return &feed.Object{Owner: feed.Owner{Kind: "Deployment", Name: "web"}}
}

func (pods) Platform(node string) string {
	if node == "" {
		return ""
	}
	return "linux/" + node
}

func pod(image, imageID string, edits ...func(*feed.Object)) *feed.Object {
	object := &feed.Object{
		ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "p", CreationTimestamp: metav1.NewTime(created)},
		Kind:       "Pod",
		Containers: []feed.Container{{Image: image, ImageID: imageID, Since: created}},
	}
	for _, edit := range edits {
		edit(object)
	}
	return object
}

func resolve(cluster pods, age time.Duration) Scope {
	return Resolve(settings, scanspec.Target{Selector: labels.Everything()}, cluster, created, created.Add(age))
}

// describe gives a line for each image: its refs, its digest's last digit, and whatever is unusual.
func describe(scope Scope) []string {
	var lines []string
	for _, image := range scope.Images {
		line := strings.ReplaceAll(strings.Join(image.Refs, ","), digest("a"), "A") + " " + image.Digest[max(len(image.Digest)-1, 0):]
		if image.Platform != "linux/amd64" {
			line += " " + image.Platform
		}
		if image.Problem != nil {
			line += image.Problem.Reason
		}
		if image.Pull.ConfigDigest {
			line += " config"
		}
		if image.Pull.SideLoaded {
			line += " side-loaded"
		}
		if len(image.Aliases) > 0 {
			line += fmt.Sprint(" ", image.Aliases)
		}
		if !image.InScope() {
			line += " gone"
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	if scope.Unresolved > 0 {
		lines = append(lines, fmt.Sprint("waiting for ", scope.Unresolved))
	}
	slices.Sort(lines)
	return lines
}

func TestResolve(t *testing.T) {
	a, b := "reg.test/app@"+digest("a"), "reg.test/app@"+digest("b")
	imported, never := "docker.io/library/import-2026-06-03@"+digest("a"), func(p *feed.Object) { p.Containers[0].NeverPull = true }
	for name, c := range map[string]struct {
		cluster pods
		age     time.Duration
		want    []string
	}{
		"two tags of one digest are one image": {pods{pod("reg.test/app:1", a), pod("reg.test/app:2", a)}, 0, []string{"reg.test/app:1,reg.test/app:2 a"}},
		"one tag at two digests is two":        {pods{pod("reg.test/app", a), pod("reg.test/app", b)}, 0, []string{"reg.test/app a", "reg.test/app b"}},
		"two architectures are two": {
			pods{pod("reg.test/app", a), pod("reg.test/app", a, func(p *feed.Object) { p.Node = "arm64" })}, 0,
			[]string{"reg.test/app a", "reg.test/app a linux/arm64"},
		},
		"an imageID with a scheme":  {pods{pod("reg.test/app", "docker-pullable://"+a)}, 0, []string{"reg.test/app a"}},
		"a bare one is a config's":  {pods{pod("reg.test/app", digest("c"))}, 0, []string{"reg.test/app c config"}},
		"one of another repository": {pods{pod("reg.test/mine", a)}, 0, []string{"reg.test/mine a [reg.test/app]"}},
		"a pinned digest with and without a tag": {
			pods{pod("reg.test:5000/a@"+digest("a"), ""), pod("reg.test:5000/a:1.2@"+digest("a"), "reg.test:5000/a@"+digest("a"))}, time.Minute,
			[]string{"reg.test:5000/a:1.2@A,reg.test:5000/a@A a"},
		},
		"an archive that is never pulled":     {pods{pod("app", imported, never)}, 0, []string{"app aNotPullable side-loaded"}},
		"one that may be in a registry too":   {pods{pod("app", imported)}, 0, []string{"app a side-loaded"}},
		"one that another pod did pull":       {pods{pod("reg.test/app", imported, never), pod("reg.test/app", a)}, 0, []string{"reg.test/app a"}},
		"a placeholder is no image":           {pods{pod("auto", ""), pod("", ""), pod("reg.test/app", a)}, time.Minute, []string{"reg.test/app a"}},
		"a pod has time to report its digest": {pods{pod("app", "")}, 29 * time.Second, []string{"waiting for 1"}},
		"then its tag is scanned":             {pods{pod("app", "")}, 30 * time.Second, []string{"app"}},
		"a new replica changes nothing":       {pods{pod("reg.test/app", a), pod("reg.test/app", "")}, 0, []string{"reg.test/app a"}},
		"a bad ref holds up no other":         {pods{pod("Bad Ref", ""), pod("reg.test/app", a)}, time.Minute, []string{"Bad Ref NotPullable", "reg.test/app a"}},
		"an ended pod is out of scope":        {pods{pod("app", a, func(p *feed.Object) { p.Ended = created })}, 0, nil},
		"so are our own Jobs": {pods{pod("app", a, func(p *feed.Object) {
			p.Namespace, p.Labels = "stocktake", map[string]string{stocktake.ScanUIDLabel: "x"}
		})}, 0, nil},
		"but not a pod elsewhere with their label": {pods{pod("reg.test/app", a, func(p *feed.Object) {
			p.Labels = map[string]string{stocktake.ScanUIDLabel: "x"}
		})}, 0, []string{"reg.test/app a"}},
	} {
		if diff := cmp.Diff(c.want, describe(resolve(c.cluster, c.age))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestScalingChangesNoImage(t *testing.T) {
	replica := func(name string) *feed.Object {
		return pod("reg.test/app", "reg.test/app@"+digest("a"), func(p *feed.Object) { p.Name, p.Owner = name, feed.Owner{Kind: "ReplicaSet", Name: "web-1"} })
	}
	one := resolve(pods{replica("a")}, 0)
	if diff := cmp.Diff(one.Images, resolve(pods{replica("a"), replica("b")}, 0).Images); diff != "" {
		t.Error(diff)
	}
	for _, image := range one.Images {
		if got := fmt.Sprint(len(image.Workloads), workloadKey{image.Workloads[0].Namespace, image.Workloads[0].Kind, image.Workloads[0].Name}); got != "1 {prod Deployment web}" {
			t.Errorf("the workloads are %s", got)
		}
	}
}

func TestAnImageInManyNamespacesIsOneAndItsListsAreBounded(t *testing.T) {
	var cluster pods
	for i := range 5000 {
		cluster = append(cluster, pod(fmt.Sprint("reg.test/app:", i), "reg.test/app@"+digest("a"), func(p *feed.Object) {
			p.Namespace = fmt.Sprint("team-", i)
			p.Secrets, p.Accounts = []string{p.Namespace + "/login"}, []string{p.Namespace + "/default"}
		}))
	}
	scope := resolve(cluster, 0)
	images, overflow := scope.Images, 0
	lists, _ := scope.Slices()
	for _, slice := range lists {
		if overflow += len(slice.Overflow); len(slice.Overflow) > 2*sliceSize {
			t.Errorf("a slice has %d entries", len(slice.Overflow))
		}
	}
	if overflow != 5000-maxWorkloads {
		t.Errorf("the slices list %d workloads", overflow)
	}
	if len(images) != 1 {
		t.Fatalf("got %d images, want one", len(images))
	}
	for _, image := range images {
		got := []int{int(image.WorkloadCount), len(image.Workloads), len(image.Refs), len(image.Pull.Secrets), len(image.Pull.ServiceAccounts)}
		if want := []int{5000, maxWorkloads, maxRefs, maxCredentials, maxCredentials}; !slices.Equal(got, want) {
			t.Errorf("the count and the lengths are %v, want %v", got, want)
		}
	}
}

func TestCarry(t *testing.T) {
	running, pulling := pods{pod("reg.test/app", "reg.test/app@"+digest("a"))}, pods{pod("reg.test/app", "")}
	ended := func(after time.Duration, imageID string) pods {
		return pods{pod("reg.test/app", imageID, func(p *feed.Object) { p.Ended = created.Add(after) })}
	}
	for name, c := range map[string]struct {
		before, after pods
		edited        bool
		want          []string
	}{
		"an image whose pods have ended lingers":  {running, nil, false, []string{"reg.test/app a gone"}},
		"so does one that was never seen running": {nil, ended(time.Second, "reg.test/app@"+digest("a")), false, []string{"reg.test/app a gone"}},
		"but not one from before the scan":        {nil, ended(-time.Second, "reg.test/app@"+digest("a")), false, nil},
		"nor the name that it takes at its end":   {running, ended(time.Second, "reg.test/alias@"+digest("b")), false, []string{"reg.test/app a gone"}},
		"one that an edit took out does not":      {running, nil, true, nil},
		"nor does a tag that has become a digest": {pulling, running, false, []string{"reg.test/app a"}},
	} {
		scope := resolve(c.after, time.Minute)
		scope.Carry(resolve(c.before, time.Minute).Images, c.edited, created.Add(time.Minute))
		if diff := cmp.Diff(c.want, describe(scope)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		later := resolve(nil, time.Hour)
		if later.Carry(scope.Images, false, created.Add(time.Hour)); len(c.after) == 0 && len(later.Images) > 0 {
			t.Errorf("%s: it lingers for ever", name)
		}
	}
}

func TestIdleWorkloads(t *testing.T) {
	workload := func(kind string, edits ...func(*feed.Object)) *feed.Object {
		return pod("template", "", append(edits, func(o *feed.Object) { o.Kind, o.Name = kind, "web" })...)
	}
	owned := func(kind string) func(*feed.Object) {
		return func(o *feed.Object) { o.Owner = feed.Owner{Kind: kind, Name: "web"} }
	}
	replica, idle := pod("mirror.test/rewritten", "mirror.test/rewritten@"+digest("a"), owned("ReplicaSet")), func(o *feed.Object) { o.Idle = true }
	for name, c := range map[string]struct {
		cluster pods
		want    string
	}{
		"a Deployment with no pod":            {pods{workload("Deployment")}, "Deployment template"},
		"one whose pod has no digest yet":     {pods{workload("Deployment"), pod("app", "", owned("ReplicaSet"))}, "Deployment template"},
		"one whose pod a webhook has changed": {pods{workload("Deployment"), replica}, ""},
		"one that is being scaled to zero":    {pods{workload("Deployment", idle), replica}, "Deployment template"},
		"a CronJob, and not its Job":          {pods{workload("CronJob", idle), workload("Job", owned("CronJob"))}, "CronJob template"},
		"a Job that has finished":             {pods{workload("Job", func(o *feed.Object) { o.Finished = true })}, ""},
		"an old revision":                     {pods{workload("ReplicaSet", owned("Deployment"))}, ""},
		"one of a kind that is not read":      {pods{workload("ReplicaSet", owned("Rollout"), func(o *feed.Object) { o.Containers = nil })}, "Rollout"},
		"a bare ReplicaSet":                   {pods{workload("ReplicaSet", func(o *feed.Object) { o.Containers = nil })}, "ReplicaSet"},
	} {
		var got []string
		for _, entry := range resolve(c.cluster, 0).idle {
			got = append(got, entry.Kind, entry.Image)
		}
		if strings.TrimSpace(strings.Join(got, " ")) != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
