package scope

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/informers"
)

// These limits keep an image within one NATS message, one API object and one environment variable.
const (
	maxRefs        = 200
	maxRefLength   = 512
	maxWorkloads   = 500
	maxContainers  = 16
	maxNamespaces  = 5000
	maxCredentials = 32
	maxAliases     = 8

	maxWorkloadRefs = 4
	// maxWorkloadRefBytes limits the total length of one workload's refs.
	maxWorkloadRefBytes = 256
)

// variant is one way in which containers refer to an image. Replicas share a variant, so their ref is parsed
// only once. Several variants can belong to one image, such as two tags of the same digest.
type variant struct {
	ref, imageID, platform string
	neverPull              bool
}

// workloadKey identifies a workload.
type workloadKey struct{ namespace, kind, name string }

func keyOf(object *informers.Object) workloadKey {
	return workloadKey{namespace: object.Namespace, kind: object.Kind, name: object.Name}
}

func (k workloadKey) toAPI(running *bool, containers ...string) stocktake.Workload {
	return stocktake.Workload{
		Namespace:  k.namespace,
		Kind:       k.kind,
		Name:       k.name,
		Containers: containers,
		Running:    running,
	}
}

// workloadContainer identifies a container of a workload, across all its replicas.
type workloadContainer struct {
	workloadKey
	container string
}

// usage collects everything that uses one variant.
type usage struct {
	// users maps each container that uses the variant to whether one of its pods has started.
	users                        map[workloadContainer]bool
	pullSecrets, serviceAccounts sets.Set[string]
	// since is the earliest time that was passed to add.
	since time.Time
}

type usageByVariant map[variant]*usage

func (u usageByVariant) add(image variant, object *informers.Object, user workloadContainer, since time.Time) {
	entry := u[image]
	if entry == nil {
		entry = &usage{
			users:           map[workloadContainer]bool{},
			pullSecrets:     sets.New[string](),
			serviceAccounts: sets.New[string](),
		}
		u[image] = entry
	}

	entry.users[user] = entry.users[user] || object.Started
	entry.pullSecrets.Insert(object.PullSecrets...)
	entry.serviceAccounts.Insert(object.ServiceAccounts...)
	entry.since = schedule.Earliest(entry.since, since)
}

// toImages merges the variants into one image per image key. overflow lists the workloads that do not fit in their
// image.
func (u usageByVariant) toImages(
	readsPods bool,
) (images map[string]*statemsg.Image, overflow []stocktake.WorkloadImage) {
	images = map[string]*statemsg.Image{}
	workloads := map[string][]stocktake.WorkloadImage{}
	for variant, usage := range u {
		image := newImage(variant)
		workloads[image.Key] = usage.appendWorkloads(workloads[image.Key], image, readsPods)
		if existing := images[image.Key]; existing != nil {
			mergeImage(existing, image)
			image = existing
		}
		images[image.Key] = image
		usage.addTo(image, variant)
	}

	for key, image := range images {
		applyLimits(image)
		overflow = append(overflow, setWorkloads(image, workloads[key])...)
	}
	return images, overflow
}

func (u *usage) addTo(image *statemsg.Image, v variant) {
	// That a pod has started proves nothing, because another of its containers may be the one that runs.
	pulled := imageref.ParseImageID(v.imageID).Digest != ""
	for user := range u.users {
		image.Namespaces = append(image.Namespaces, user.namespace)
		if pulled {
			image.PulledIn = append(image.PulledIn, user.namespace)
		}
	}
	image.Pull.Secrets = slices.AppendSeq(image.Pull.Secrets, maps.Keys(u.pullSecrets))
	image.Pull.ServiceAccounts = slices.AppendSeq(image.Pull.ServiceAccounts, maps.Keys(u.serviceAccounts))
	image.Since = schedule.Earliest(image.Since, u.since)
}

// appendWorkloads appends an entry for each user of a variant's image. Whether it is running is known only if the scan
// reads pods.
func (u *usage) appendWorkloads(
	entries []stocktake.WorkloadImage, image *statemsg.Image, readsPods bool,
) []stocktake.WorkloadImage {
	refs := slices.Clone(image.Refs) // the image's own list is sorted in place later
	for user, started := range u.users {
		workload := user.toAPI(nil, user.container)
		workload.Refs = refs
		if readsPods {
			workload.Running = new(started)
		}
		entries = append(entries, stocktake.WorkloadImage{Workload: workload, Image: image.Key})
	}
	return entries
}

func applyLimits(image *statemsg.Image) {
	image.Refs = sortedUnique(image.Refs, maxRefs)
	image.Aliases = sortedUnique(image.Aliases, maxAliases)
	image.Pull.Secrets = sortedUnique(image.Pull.Secrets, maxCredentials)
	image.Pull.ServiceAccounts = sortedUnique(image.Pull.ServiceAccounts, maxCredentials)
	image.Namespaces = sortedUnique(image.Namespaces, maxNamespaces)
	image.PulledIn = sortedUnique(image.PulledIn, statemsg.MaxPulledIn)
}

// setWorkloads lists the first maxWorkloads workloads in the image, and returns the rest.
func setWorkloads(image *statemsg.Image, entries []stocktake.WorkloadImage) (overflow []stocktake.WorkloadImage) {
	if len(image.Refs) == 1 {
		for i := range entries {
			entries[i].Refs = nil
		}
	}
	all := mergeEntries(entries)
	for i := range all {
		all[i].Refs = refsThatFit(all[i].Refs)
	}
	listed := min(len(all), maxWorkloads)

	image.WorkloadCount = int32(len(all))
	image.Workloads = make([]stocktake.Workload, listed)
	for i := range listed {
		image.Workloads[i] = all[i].Workload
	}
	return all[listed:]
}

// refsThatFit returns the first refs that fit in maxWorkloadRefBytes.
func refsThatFit(refs []string) []string {
	size := 0
	for i, ref := range refs {
		size += len(ref)
		if size > maxWorkloadRefBytes {
			return refs[:i:i]
		}
	}
	return refs
}

// mergeEntries sorts the entries, and merges the ones that have the same workload and image.
func mergeEntries(entries []stocktake.WorkloadImage) (merged []stocktake.WorkloadImage) {
	slices.SortFunc(entries, compareEntries)
	for _, entry := range entries {
		if len(merged) == 0 || compareEntries(merged[len(merged)-1], entry) != 0 {
			merged = append(merged, entry)
			continue
		}

		last := &merged[len(merged)-1]
		last.Containers = sortedUnique(append(entry.Containers, last.Containers...), maxContainers)
		last.Refs = sortedUnique(slices.Concat(entry.Refs, last.Refs), maxWorkloadRefs)
		if !ptr.Deref(last.Running, false) {
			last.Running = entry.Running
		}
	}
	return merged
}

func compareEntries(a, b stocktake.WorkloadImage) int {
	return cmp.Or(
		cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.Kind, b.Kind),
		cmp.Compare(a.Name, b.Name),
		cmp.Compare(a.Image, b.Image),
	)
}

// sortedUnique sorts texts in place, and returns the first limit distinct ones.
func sortedUnique(texts []string, limit int) []string {
	slices.Sort(texts)
	texts = slices.Compact(texts)
	return slices.Clip(texts[:min(len(texts), limit)])
}
