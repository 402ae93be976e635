package report

import (
	"maps"
	"slices"
	"time"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// distinctImages has each image of a result once. An answer about the past lists an image once for each period.
type distinctImages struct {
	result *catalogapi.FindingsResult
	// list has the workloads of all of an image's periods.
	list []catalogapi.Image
	// indexes maps an index into result.Images to one into list.
	indexes []int
}

func distinctImagesOf(result *catalogapi.FindingsResult) *distinctImages {
	d := &distinctImages{result: result}
	byContent := map[catalogapi.ContentKey]int{}
	for _, image := range result.Images {
		index, seen := byContent[image.ContentKey()]
		if seen && result.Time != nil {
			d.list[index].Workloads = append(d.list[index].Workloads, image.Workloads...)
		} else {
			index = len(d.list)
			image.Workloads = slices.Clip(image.Workloads) // An append must not write into the result.
			byContent[image.ContentKey()], d.list = index, append(d.list, image)
		}
		d.indexes = append(d.indexes, index)
	}
	return d
}

// notExcepted is the exception of the workloads that none covers.
const notExcepted = -1

// occurrence is a finding in one image, over all of the periods that the finding lists.
type occurrence struct {
	// image is an index into distinctImages.list.
	image       int
	firstSeen   time.Time
	byException map[int][]catalogapi.Workload
}

func (d *distinctImages) occurrencesOf(finding *catalogapi.Finding) []*occurrence {
	var occurrences []*occurrence
	byImage := map[int]*occurrence{}
	for i := range finding.In {
		in := &finding.In[i]
		index := d.indexes[in.Image]
		if byImage[index] == nil {
			byImage[index] = &occurrence{image: index, byException: map[int][]catalogapi.Workload{}}
			occurrences = append(occurrences, byImage[index])
		}
		byImage[index].add(in, &d.result.Images[in.Image])
	}
	return occurrences
}

func (o *occurrence) add(in *catalogapi.Occurrence, image *catalogapi.Image) {
	if o.firstSeen.IsZero() || !in.FirstSeen.IsZero() && in.FirstSeen.Before(o.firstSeen) {
		o.firstSeen = in.FirstSeen
	}

	addTo := func(namespace string, workloads ...catalogapi.Workload) {
		exception, excepted := in.ExceptedIn[namespace]
		if !excepted {
			exception = notExcepted
		}
		o.byException[exception] = append(o.byException[exception], workloads...)
	}
	if len(image.Workloads) == 0 || image.UnlistedWorkloads() > 0 {
		addTo("")
	}
	for _, workload := range image.Workloads {
		addTo(workload.Namespace, workload)
	}
}

// workloadGroup is the workloads of one image that have the same exception for a finding, or none.
type workloadGroup struct {
	// exception is an index into FindingsResult.Exceptions, or notExcepted.
	exception int
	workloads []catalogapi.Workload
}

// groups splits the workloads by their exception, and puts those that have none first. The unlisted workloads are in
// no group's list, but can be the reason for one.
func (o *occurrence) groups() []workloadGroup {
	var groups []workloadGroup
	for _, exception := range slices.Sorted(maps.Keys(o.byException)) {
		groups = append(groups, workloadGroup{exception: exception, workloads: o.byException[exception]})
	}
	return groups
}
