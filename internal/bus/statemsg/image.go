package statemsg

import (
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// MaxPulledIn limits Image.PulledIn, and an ImageScan's spec.pulledIn.
const MaxPulledIn = 1000

// Image is one digest and platform in a scan. It names no pod, so scaling a workload does not change it.
type Image struct {
	// Key is a hash of the platform and the digest. If no digest is known, the ref takes its place.
	Key string `json:"key"`
	imageref.Source

	Workloads     []stocktake.Workload `json:"workloads,omitempty"`
	WorkloadCount int32                `json:"workloadCount,omitempty"`
	Namespaces    []string             `json:"namespaces,omitempty"`
	// PulledIn lists the namespaces in which a pod reports the digest. The others only name the image.
	PulledIn []string `json:"pulledIn,omitempty"`
	// Problem is set when no Job could ever scan the image.
	Problem *condition.Problem `json:"problem,omitempty"`
	// Since is when the image's first pod was created.
	Since time.Time `json:"since"`
	// GoneSince is when the image's last pod ended. The image is then out of scope, but stays on the stream
	// for a grace period so that it still gets its first scan.
	GoneSince time.Time `json:"goneSince,omitzero"`
}

// InScope reports whether a pod or a workload in the scan's target uses the image now.
func (i *Image) InScope() bool { return i.GoneSince.IsZero() }

// ImageFromSpec returns the image that an ImageScan describes. It shares memory with the spec.
func ImageFromSpec(spec *stocktake.ImageScanSpec) *Image {
	image := &Image{
		Key:           spec.Key,
		Source:        imageref.Source{Refs: spec.Refs, Digest: spec.Digest, Platform: spec.Platform, Pull: spec.Pull},
		Workloads:     spec.Workloads,
		WorkloadCount: spec.WorkloadCount,
		Namespaces:    spec.Namespaces,
		PulledIn:      spec.PulledIn,
		Since:         spec.InScopeSince.Time,
	}
	if spec.OutOfScopeSince != nil {
		image.GoneSince = spec.OutOfScopeSince.Time
	}
	return image
}

// CopyTo is the reverse of ImageFromSpec. It leaves out Aliases, which may name another tenant's repository,
// and Problem, which belongs in status. It also leaves the spec's times alone, because they say when the
// aggregator saw a change.
func (i *Image) CopyTo(spec *stocktake.ImageScanSpec) {
	spec.Key = i.Key
	spec.Refs = i.Refs
	spec.Digest = i.Digest
	spec.Platform = i.Platform
	spec.Pull = i.Pull
	spec.Workloads = i.Workloads
	spec.WorkloadCount = i.WorkloadCount
	spec.Namespaces = i.Namespaces
	spec.PulledIn = i.PulledIn
}

// ImageSetChecksum identifies a set of images.
type ImageSetChecksum struct {
	Count    int    `json:"count"`
	Checksum string `json:"checksum"`
}

// ChecksumImages hashes each image's key, its refs and whether it is in scope. The order of the images does
// not matter.
func ChecksumImages(images iter.Seq[*Image]) ImageSetChecksum {
	var (
		count int
		total [sha256.Size]byte
		text  []byte
	)
	for image := range images {
		count++
		text = append(text[:0], image.Key...)
		if image.InScope() {
			text = append(text, '+')
		}
		for _, ref := range image.Refs {
			text = append(text, 0)
			text = append(text, ref...)
		}

		for i, b := range sha256.Sum256(text) {
			total[i] ^= b
		}
	}
	return ImageSetChecksum{Count: count, Checksum: hex.EncodeToString(total[:16])}
}
