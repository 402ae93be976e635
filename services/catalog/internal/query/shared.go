package query

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// A scan is shared with a caller who may not read it, but may list pods in a namespace that it targets. This file
// decides what that caller sees. It copies the fields to show, so that a new field is hidden until it is added here.

const (
	// hiddenMessage replaces a message, which may name refs, pull secrets, namespaces or the output.
	hiddenMessage = "The details are shown to those who may read the scan."
	// hiddenScanID replaces the ID of a shared scan that has none of the caller's images.
	hiddenScanID = "(hidden)"
	// maxListedNamespaces is the length at which an ImageScan's spec.namespaces is cut off.
	maxListedNamespaces = 5000
)

// concernsCaller reports whether a shared scan says anything about the caller's namespaces. A scan that is invalid or
// not authorized does so only if it once listed their workloads. Otherwise any tenant could make every other tenant's
// answers uncertain.
func (s *visibleScan) concernsCaller(namespaces []*corev1.Namespace) bool {
	if !slices.ContainsFunc(namespaces, s.Targets) {
		return false
	}
	if !s.Blocked || s.blockedReason.Reason == kusari.ReasonStale ||
		s.blockedReason.Reason == kusari.ReasonNotYetReconciled {
		return true
	}
	return slices.ContainsFunc(s.ImageScans, func(imageScan *stocktake.ImageScan) bool {
		return len(s.allowedWorkloads(imageScan)) > 0
	})
}

// isAnonymous reports whether even the scan's name is hidden. An image's ID reveals it.
func (s *visibleScan) isAnonymous() bool { return s.shared && len(s.images) == 0 }

func (s *visibleScan) shownID() string {
	if s.isAnonymous() {
		return hiddenScanID
	}
	return s.id()
}

// warnings returns the scan's warnings. Of a shared scan's, it keeps only the reasons of those that could hide a match.
func (s *visibleScan) warnings() []kusari.Warning {
	if !s.shared {
		return s.Status.Warnings
	}

	var warnings []kusari.Warning
	for _, warning := range s.Status.Warnings {
		switch warning.Reason {
		case kusari.WarningNamespaceNotFound, kusari.WarningJobsBlocked, kusari.WarningRefHashCollision:
		default:
			warnings = append(warnings, kusari.Warning{Reason: warning.Reason, Message: hiddenMessage})
		}
	}
	return warnings
}

// unlistedImages counts the images that the scan may have in the caller's namespaces, and that no visible ImageScan
// stands for. A shared scan does not say where they run, so it counts at most one.
func (s *visibleScan) unlistedImages() int32 {
	if !s.shared {
		return s.Status.UnlistedImages
	}
	if s.Status.UnlistedImages > 0 || slices.ContainsFunc(s.ImageScans, s.mayOmitAllowedWorkload) {
		return 1
	}
	return 0
}

// mayOmitAllowedWorkload reports whether one of the caller's workloads may use the image without being listed.
func (s *visibleScan) mayOmitAllowedWorkload(imageScan *stocktake.ImageScan) bool {
	spec := &imageScan.Spec
	if int(spec.WorkloadCount) <= len(spec.Workloads)+len(s.overflow[spec.Key]) {
		return false
	}
	listsAll := len(spec.Namespaces) > 0 && len(spec.Namespaces) < maxListedNamespaces
	return !listsAll || slices.ContainsFunc(spec.Namespaces, s.Allows)
}

func (s *visibleScan) allowedWorkloads(imageScan *stocktake.ImageScan) []stocktake.Workload {
	if imageScan.Spec.OutOfScopeSince != nil {
		return nil
	}

	var allowed []stocktake.Workload
	for _, list := range [][]stocktake.Workload{imageScan.Spec.Workloads, s.overflow[imageScan.Spec.Key]} {
		for i := range list {
			if s.Allows(list[i].Namespace) {
				allowed = append(allowed, list[i])
			}
		}
	}
	return allowed
}

// redactImageScan returns the part of a shared scan's ImageScan that concerns the caller's namespaces, with all their
// workloads in its spec. It returns nil if they do not use the image, and did not use it when it left the scope.
func (s *visibleScan) redactImageScan(
	imageScan *stocktake.ImageScan, idle []stocktake.WorkloadImage,
) *stocktake.ImageScan {
	spec := &imageScan.Spec
	workloads := s.allowedWorkloads(imageScan)
	wasUsed := spec.OutOfScopeSince != nil && slices.ContainsFunc(spec.Namespaces, s.Allows)
	if len(workloads) == 0 && len(idle) == 0 && !wasUsed {
		return nil
	}

	redacted := &stocktake.ImageScan{
		ObjectMeta: metav1.ObjectMeta{Namespace: imageScan.Namespace, Name: imageScan.Name},
		Spec: stocktake.ImageScanSpec{
			ScanName:      spec.ScanName,
			Refs:          s.allowedRefs(spec, workloads, idle),
			Digest:        spec.Digest,
			Platform:      spec.Platform,
			Pull:          stocktake.Pull{ConfigDigest: spec.Pull.ConfigDigest},
			Workloads:     workloads,
			WorkloadCount: int32(len(workloads)),
		},
		Status: redactStatus(&imageScan.Status),
	}
	// That the image is in scope would show that it runs in another namespace.
	if len(workloads) == 0 {
		redacted.Spec.OutOfScopeSince = &metav1.Time{}
	}
	return redacted
}

// allowedRefs returns the refs by which the caller's workloads are known to name an image. There may be none.
func (s *visibleScan) allowedRefs(
	spec *stocktake.ImageScanSpec, workloads []stocktake.Workload, idle []stocktake.WorkloadImage,
) []string {
	isHidden := func(namespace string) bool { return !s.Allows(namespace) }
	onlyCallerUses := len(spec.Namespaces) > 0 && !slices.ContainsFunc(spec.Namespaces, isHidden)
	callerUses := len(workloads) > 0 || slices.ContainsFunc(spec.Namespaces, s.Allows)
	if onlyCallerUses || (callerUses && len(spec.Refs) == 1) {
		return spec.Refs
	}

	refs := []string{}
	for i := range workloads {
		refs = append(refs, workloads[i].Refs...)
	}
	for i := range idle {
		refs = append(refs, idle[i].Image)
	}
	return sortedUnique(refs)
}

func redactStatus(status *stocktake.ImageScanStatus) stocktake.ImageScanStatus {
	redacted := stocktake.ImageScanStatus{Reason: status.Reason}
	if status.Reason != "" {
		redacted.Message = hiddenMessage
	}
	if stored := status.SBOM; stored != nil {
		redacted.SBOM = &stocktake.SBOM{
			Format:         stored.Format,
			Checksum:       stored.Checksum,
			PackageCount:   stored.PackageCount,
			ResolvedDigest: stored.ResolvedDigest,
			ManifestDigest: stored.ManifestDigest,
			Platform:       stored.Platform,
			Scanner:        stored.Scanner,
			CompletedAt:    stored.CompletedAt,
		}
	}
	return redacted
}
