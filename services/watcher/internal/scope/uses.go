package scope

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/feed"
)

// Bounds that keep an image within one message, one object and one environment variable.
const (
	maxRefs        = 200
	maxRefLength   = 512
	maxWorkloads   = 500
	maxContainers  = 16
	maxNamespaces  = 5000
	maxCredentials = 32
	maxAliases     = 8
)

// use is what replicas have in common, so that each is parsed once.
type use struct {
	ref, imageID, platform string
	neverPull              bool
}

// workloadKey identifies a workload, and can be a map key.
type workloadKey struct{ Namespace, Kind, Name string }

// entry describes the workload as the API lists it.
func (k workloadKey) entry(running *bool, containers ...string) stocktake.Workload {
	return stocktake.Workload{Namespace: k.Namespace, Kind: k.Kind, Name: k.Name, Containers: containers, Running: running}
}

// user is a container of a workload.
type user struct {
	workloadKey
	container string
}

type users struct {
	// started is true for those that have a pod which has started.
	started           map[user]bool
	secrets, accounts sets.Set[string]
	since             time.Time
}

type uses map[use]*users

func (u uses) add(key use, object *feed.Object, by user, since time.Time) {
	if u[key] == nil {
		u[key] = &users{started: map[user]bool{}, secrets: sets.New[string](), accounts: sets.New[string]()}
	}
	users := u[key]
	users.started[by] = users.started[by] || object.Started
	users.secrets.Insert(object.Secrets...)
	users.accounts.Insert(object.Accounts...)
	users.since = schedule.Earliest(users.since, since)
}

// images joins the wanted uses that share a key. overflow has the workloads that they have no room for.
func (u uses) images(readsPods bool, wanted func(use) bool) (images map[string]*statemsg.Image, overflow []stocktake.WorkloadImage) {
	images = map[string]*statemsg.Image{}
	workloads := map[string][]stocktake.WorkloadImage{}
	for use, users := range u {
		if !wanted(use) {
			continue
		}
		image := identify(use)
		if other := images[image.Key]; other != nil {
			image = join(other, image)
		}
		for user, started := range users.started {
			entry := user.entry(nil, user.container)
			if readsPods {
				entry.Running = new(started)
			}
			workloads[image.Key] = append(workloads[image.Key], stocktake.WorkloadImage{Workload: entry, Image: image.Key})
			image.Namespaces = append(image.Namespaces, user.Namespace)
		}
		image.Pull.Secrets = slices.AppendSeq(image.Pull.Secrets, maps.Keys(users.secrets))
		image.Pull.ServiceAccounts = slices.AppendSeq(image.Pull.ServiceAccounts, maps.Keys(users.accounts))
		image.Since = schedule.Earliest(image.Since, users.since)
		images[image.Key] = image
	}
	for _, image := range images {
		image.Refs, image.Aliases = first(image.Refs, maxRefs), first(image.Aliases, maxAliases)
		image.Pull.Secrets, image.Pull.ServiceAccounts = first(image.Pull.Secrets, maxCredentials), first(image.Pull.ServiceAccounts, maxCredentials)
		image.Namespaces = first(image.Namespaces, maxNamespaces)
		all := mergeUses(workloads[image.Key])
		listed := min(len(all), maxWorkloads)
		image.WorkloadCount = int32(len(all))
		image.Workloads = make([]stocktake.Workload, listed)
		for i := range listed {
			image.Workloads[i] = all[i].Workload
		}
		overflow = append(overflow, all[listed:]...)
	}
	return images, overflow
}

func compareUses(a, b stocktake.WorkloadImage) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Image, b.Image))
}

// mergeUses sorts the entries, and joins those of one workload and image.
func mergeUses(entries []stocktake.WorkloadImage) (merged []stocktake.WorkloadImage) {
	slices.SortFunc(entries, compareUses)
	for _, entry := range entries {
		if last := len(merged) - 1; last >= 0 && compareUses(merged[last], entry) == 0 {
			entry.Containers = first(append(entry.Containers, merged[last].Containers...), maxContainers)
			if ptr.Deref(merged[last].Running, false) {
				entry.Running = merged[last].Running
			}
			merged = merged[:last]
		}
		merged = append(merged, entry)
	}
	return merged
}

// join keeps the more hopeful view, since one way to pull an image is enough.
func join(image, other *statemsg.Image) *statemsg.Image {
	image.Refs, image.Aliases = append(image.Refs, other.Refs...), append(image.Aliases, other.Aliases...)
	image.Pull.SideLoaded = image.Pull.SideLoaded && other.Pull.SideLoaded
	image.Pull.ConfigDigest = image.Pull.ConfigDigest && other.Pull.ConfigDigest
	if other.Problem == nil {
		image.Problem = nil
	}
	return image
}

// identify keys a use by its reported digest, else by its pinned one, else by its normalised ref.
func identify(u use) *statemsg.Image {
	ref, err := imageref.Parse(u.ref)
	if err != nil || len(u.ref) > maxRefLength {
		return &statemsg.Image{
			Key:     names.Hash(u.ref, u.platform),
			Source:  imageref.Source{Refs: []string{redact.Text(u.ref, maxRefLength)}, Platform: u.platform},
			Problem: notPullable("that is not an image reference; correct the pod spec"),
		}
	}
	id := imageref.ParseImageID(u.imageID)
	image := &statemsg.Image{Source: imageref.Source{Refs: []string{u.ref}, Digest: cmp.Or(id.Digest, ref.Digest), Platform: u.platform}}
	image.Key = names.Hash(cmp.Or(image.Digest, ref.String()), u.platform)
	// containerd makes up this name for an archive that it loads. Anyone could register it on Docker Hub.
	imported := strings.HasPrefix(id.Repository, "docker.io/library/import-")
	image.Pull.ConfigDigest = id.Digest != "" && id.Repository == ""
	image.Pull.SideLoaded = imported || u.neverPull
	if imported && u.neverPull && ref.Digest == "" {
		image.Problem = notPullable("it was loaded onto the node from an archive, and its pod never pulls; push it to a registry, or list it in excludeImages")
	} else if !imported && id.Repository != "" && id.Repository != ref.Repository {
		image.Aliases = []string{id.Repository}
	}
	return image
}

func notPullable(message string) *statemsg.Problem {
	return &statemsg.Problem{Reason: string(stocktake.ReasonNotPullable), Message: message}
}

// first returns up to limit distinct texts, in order.
func first(texts []string, limit int) []string {
	slices.Sort(texts)
	texts = slices.Compact(texts)
	return slices.Clip(texts[:min(len(texts), limit)])
}
