package catalogapi

import "time"

// Window is a time during which a workload ran, without a break, images that an advisory affects. A rollout from one
// affected image to another continues it, and a rollback after a fix starts a new one. It is given whole, even if the
// question covers only a part of it.
type Window struct {
	// Namespace is the namespace of the workload.
	Namespace string `json:"namespace"`
	// NamespaceDeleted is as in Workload.
	NamespaceDeleted bool `json:"namespaceDeleted,omitempty"`
	// Workload is Kind/name.
	Workload string `json:"workload"`
	// Containers lists the affected containers.
	Containers []string `json:"containers"`
	// Owners lists who was responsible for the workload, in order of time.
	Owners []string `json:"owners,omitempty"`
	// Period says when the workload first ran an affected package, and when it stopped.
	Period
	// FirstKnown is when Stocktake first had both the SBOM of an affected image and the advisory. It is before From for
	// a rollback, and after To for an advisory that came later. It is zero for an OSV record in the request.
	FirstKnown time.Time `json:"firstKnown,omitzero"`
	// Packages lists the affected packages, as name@version.
	Packages []string `json:"packages"`
	// UncertainPackages lists those of Packages that are only possibly affected, as in Finding.Uncertain. If that is
	// all of them, so is the workload.
	UncertainPackages []string `json:"uncertainPackages,omitempty"`
	// FixedIn lists the versions that fix them.
	FixedIn []string `json:"fixedIn,omitempty"`
	// ImageCount is the number of distinct affected images.
	ImageCount int `json:"imageCount"`
	// FirstImage and LastImage are the first and the last of them, as ref@digest.
	FirstImage string `json:"firstImage"`
	LastImage  string `json:"lastImage"`
	// ScannedByTag is set if no pod confirmed the digest of one of the images, so that another may have run. It is when
	// the tag of the last such image was scanned.
	ScannedByTag time.Time `json:"scannedByTag,omitzero"`
	// Exception is the ID of an exception that covers the findings. Such a window is listed only on request.
	Exception string `json:"exception,omitempty"`
}

// TargetKind says what the catalog took a target for. A name such as team/app could be either.
type TargetKind string

const (
	// TargetWorkload means that the target is a workload's KIND/NAME, with or without its namespace.
	TargetWorkload TargetKind = "Workload"
	// TargetImage means that it names images. Their periods under other refs are selected too.
	TargetImage TargetKind = "Image"
)

// PastImages is the response of /api/v1/history/images, which lists the images that a target ran.
type PastImages struct {
	// Verdict is Yes if there is any.
	Verdict
	// TargetKind is decided from the whole history, so it is set even if there are no Images.
	TargetKind TargetKind `json:"targetKind"`
	// Images has an entry for each period and each scan that has its SBOM, oldest first. Each has one workload, with one
	// container and its Period. The SBOM is at /api/v1/sboms/{checksum}. A period with none has one entry, whose Reason
	// and Message say why.
	Images []Image `json:"images"`
	// Gaps describes what the history does not cover.
	Gaps
}

// HistoryResult is the response of /api/v1/history, which lists a workload's rollouts.
type HistoryResult struct {
	// Verdict is Yes if Rollouts is not empty.
	Verdict
	// Rollouts is sorted by From. It has those that happened within Time, after those that are Earlier.
	Rollouts []Rollout `json:"rollouts"`
	// RolloutCount is how many happened within Time, including any that are Omitted.
	RolloutCount int `json:"rolloutCount"`
	// Omitted counts the older rollouts that did not fit. Ask for them with Until.
	Omitted int `json:"omitted,omitempty"`
	// Matching says how current and complete the findings are.
	Matching Matching `json:"matching"`
	// Gaps describes what the history does not cover.
	Gaps
}

// Rollout is a change of one container's image.
type Rollout struct {
	// Namespace is the namespace of the workload.
	Namespace string `json:"namespace"`
	// NamespaceDeleted is as in Workload.
	NamespaceDeleted bool `json:"namespaceDeleted,omitempty"`
	// Workload is Kind/name.
	Workload string `json:"workload"`
	// Container is the name of the container.
	Container string `json:"container"`
	// Owners lists who was responsible for the workload while it ran the image, in order of time.
	Owners []string `json:"owners,omitempty"`
	// Period is how long the container ran the image.
	Period
	// Earlier is true if the rollout happened before the question's time, and its image was still in use at the start.
	Earlier bool `json:"earlier,omitempty"`
	// Image is the image. It has no workloads. If its packages are not known, its Reason and Message say why.
	Image Image `json:"image"`
	// Rollback is true if the container had run that image before, and another one since.
	Rollback bool `json:"rollback,omitempty"`
	// Previous is the image that this one replaced, as ref@digest. It is empty for the first.
	Previous string `json:"previous,omitempty"`
	// Packages is nil for the first rollout, and if the packages of either image are not known.
	Packages *PackageChanges `json:"packages,omitempty"`
	// Findings is nil for the first rollout, and until both images have been matched against the current database.
	Findings *FindingChanges `json:"findings,omitempty"`
}

// PackageChanges lists what a rollout did to the packages.
type PackageChanges struct {
	// Changes is as in DiffResult.
	Changes []Change `json:"changes"`
}

// FindingChanges lists what a rollout did to the findings, according to today's advisories. A finding that stays
// through an upgrade of its package is in neither list. Exceptions do not apply.
type FindingChanges struct {
	// Added and Removed have the most urgent findings first.
	Added   []FindingChange `json:"added"`
	Removed []FindingChange `json:"removed"`
}

// FindingChange is a finding that a rollout added or removed.
type FindingChange struct {
	// Advisory is the advisory's most common name.
	Advisory string `json:"advisory"`
	// Severity is the advisory's severity.
	Severity Severity `json:"severity"`
	// KnownExploited is true if the advisory is known to be exploited.
	KnownExploited bool `json:"knownExploited,omitempty"`
	// Package and Version name the affected package.
	Package string `json:"package"`
	Version string `json:"version"`
}
