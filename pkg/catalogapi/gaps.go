package catalogapi

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Gaps is all that a search does not know. The verdict says which of it matters.
type Gaps struct {
	// Namespace is the only one that the rest is about, if the search named one.
	Namespace string `json:"namespace,omitempty"`
	// InScope is set if the search accepts the scans' own scope.
	InScope bool `json:"inScope,omitempty"`
	// Searched and Unsearched count distinct images.
	Searched   int `json:"searched"`
	Unsearched int `json:"unsearched"`
	// UnsearchedImages gives the reason for each that has an ImageScan.
	UnsearchedImages []Image `json:"unsearchedImages,omitempty"`
	// UnscannedWorkloads are idle, and their templates name an image that has no ImageScan.
	UnscannedWorkloads []stocktake.WorkloadImage `json:"unscannedWorkloads,omitempty"`

	// No scan covers UncoveredNamespaces, and only a selector, kinds or exclusions cover PartlyCovered.
	UncoveredNamespaces []string `json:"uncoveredNamespaces"`
	PartlyCovered       []string `json:"partlyCoveredNamespaces,omitempty"`
	// NamespacesUnknown is set when there may be more, since the caller or the catalog may not list namespaces.
	NamespacesUnknown bool `json:"namespacesUnknown,omitempty"`
	// BlockedScans do not follow their pods, and no other scan does in their place. ScanProblems says why.
	BlockedScans []string      `json:"blockedScans,omitempty"`
	ScanProblems []ScanProblem `json:"scanProblems,omitempty"`

	// These are about the images that were searched.
	UnreadableFiles []UnreadableFile `json:"unreadableFiles,omitempty"`
	EmptyImages     []string         `json:"emptyImages,omitempty"`
	ScannedByTag    []TagScan        `json:"scannedByTag,omitempty"`
	// UnknownLicenses counts packages, once for each image, in a search by licence.
	UnknownLicenses int `json:"unknownLicenses,omitempty"`
	// Similar names the packages that may be what was meant, if none matches.
	Similar []string `json:"similar,omitempty"`
}

// ScanProblem is why a scan is blocked, or one of its warnings.
type ScanProblem struct {
	Scan string `json:"scan"`
	kusari.Warning
}

// UnreadableFile is a file whose packages the scanner could not list.
type UnreadableFile struct {
	Image string `json:"image"`
	Unreadable
	// Similar is set if its name is like one that was asked for.
	Similar bool `json:"similar,omitempty"`
}

// TagScan is an image that was found by its tag, which may have moved since.
type TagScan struct {
	Image string      `json:"image"`
	At    metav1.Time `json:"at"`
}
