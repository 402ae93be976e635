package catalogapi

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Gaps describes what a search covered and what it could not cover. It is the structured form of the reasons in a
// Verdict, which says whether each gap could hide a match.
type Gaps struct {
	// Namespace is the namespace that the query named, if any. The other fields then describe only that namespace.
	Namespace string `json:"namespace,omitempty"`
	// InScope repeats Query.InScope.
	InScope bool `json:"inScope,omitempty"`
	// Time is set for a question about the past. It is the time that the catalog understood.
	Time *TimeRange `json:"time,omitempty"`
	// HistoryGaps lists the parts of Time that Stocktake did not see, in order of time.
	HistoryGaps []HistoryGap `json:"historyGaps,omitempty"`
	// Joined is true if a question about the past had so many matches that some entries stand for several images.
	// See Workload.EarlierImages.
	Joined bool `json:"joined,omitempty"`

	// Searched is the number of distinct images whose packages were searched.
	Searched int `json:"searched"`
	// Unsearched is the number of images that could not be searched. In addition to UnsearchedImages, it counts the
	// images that have no ImageScan yet, as when a pod has not reported its digest.
	Unsearched int `json:"unsearched"`
	// UnsearchedImages lists the images that have no SBOM in the index. Their Reason and Message say why.
	UnsearchedImages []Image `json:"unsearchedImages,omitempty"`
	// UnscannedWorkloads lists the workloads that have no pod, such as a CronJob between runs, and whose template
	// names an image that has no ImageScan.
	UnscannedWorkloads []stocktake.WorkloadImage `json:"unscannedWorkloads,omitempty"`
	// UnconfirmedWorkloads lists the workloads whose image was not searched, because nothing shows that the caller's
	// namespaces can pull it. It concerns only scans that the caller may not read.
	UnconfirmedWorkloads []stocktake.WorkloadImage `json:"unconfirmedWorkloads,omitempty"`
	// MovedTags lists the searched images whose tag now points to an image that has not been scanned yet.
	MovedTags []MovedTag `json:"movedTags,omitempty"`

	// UncoveredNamespaces lists the namespaces that no scan targets.
	UncoveredNamespaces []string `json:"uncoveredNamespaces"`
	// PartlyCovered lists the namespaces whose scans skip some images, because of a label selector, a list of kinds
	// without Pod, or excluded images.
	PartlyCovered []string `json:"partlyCoveredNamespaces,omitempty"`
	// NamespacesUnknown is true if those two lists may be incomplete, because the caller or the catalog is not
	// allowed to list all namespaces.
	NamespacesUnknown bool `json:"namespacesUnknown,omitempty"`
	// VisibleNamespaces is set if the caller may read no scan, and the question goes beyond the namespaces whose pods
	// it may list. It lists those namespaces.
	VisibleNamespaces []string `json:"visibleNamespaces,omitempty"`
	// BlockedScans lists, as namespace/name, the NamespaceScans whose images may be out of date (see Scan.Blocked).
	// It omits a scan if other scans fully cover its namespaces.
	BlockedScans []string `json:"blockedScans,omitempty"`
	// ScanProblems says why each of BlockedScans is blocked, and lists the warnings of the other scans.
	ScanProblems []ScanProblem `json:"scanProblems,omitempty"`

	// UnreadableFiles lists the files in the searched images from which the scanner could not read packages.
	UnreadableFiles []UnreadableFile `json:"unreadableFiles,omitempty"`
	// EmptyImages names the searched images whose SBOM lists no package.
	EmptyImages []string `json:"emptyImages,omitempty"`
	// ScannedByTag lists the searched images that a workload is known to use only by tag.
	ScannedByTag []TagScan `json:"scannedByTag,omitempty"`
	// UnknownLicenses is set in a search by licence. It counts the packages with no known licence, once per image.
	UnknownLicenses int `json:"unknownLicenses,omitempty"`
	// Similar is set only if nothing matches. It lists package names that resemble the query, such as log4j-core
	// for log4j.
	Similar []string `json:"similar,omitempty"`
}

// ScanProblem is the reason why a NamespaceScan is blocked, or one of the warnings in its status.
type ScanProblem struct {
	// Scan is the NamespaceScan, as namespace/name. It is "(hidden)" if the caller may not know its name.
	Scan string `json:"scan"`
	// Warning holds the reason and the message.
	kusari.Warning
}

// CouldHideMatch is false only for a target namespace that does not exist, because nothing runs there.
func (p ScanProblem) CouldHideMatch() bool { return p.Reason != kusari.WarningNamespaceNotFound }

// UnreadableFile is a file in a searched image from which the scanner could not read packages.
type UnreadableFile struct {
	// Image is the name of the image.
	Image string `json:"image"`
	// Unreadable identifies the file and the cause.
	Unreadable
	// Similar is true if the file's name resembles a package in the query, so that the file could hide a match.
	Similar bool `json:"similar,omitempty"`
}

// TagScan is an image that was identified by its tag. The tag may have moved to another image since the scan.
type TagScan struct {
	// Image is the image reference, with its tag.
	Image string `json:"image"`
	// At is when the image was scanned, or a later time at which the tag still pointed to it.
	At metav1.Time `json:"at"`
}

// MovedTag is a tag that points to another image than the one that was searched for it.
type MovedTag struct {
	// Image is the image reference, with its tag.
	Image string `json:"image"`
	// Digest is what the tag points to now. It is empty if the caller may not see it.
	Digest string `json:"digest"`
}
