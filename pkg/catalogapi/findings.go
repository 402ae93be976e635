package catalogapi

import "time"

// FindingsQuery is a request to /api/v1/affected, /api/v1/vulns, /api/v1/fixes or /api/v1/history. A finding must
// satisfy every field that is set.
type FindingsQuery struct {
	// Advisory is any of an advisory's names, in any letter case. /api/v1/affected requires it.
	Advisory string
	// Target is a workload, such as deploy/shop, or an image.
	Target string
	// Namespace limits the question to the workloads in one namespace.
	Namespace string
	// Owner limits the question to the workloads of one owner.
	Owner string
	// Platform limits the question to the images for one platform, such as linux/arm64.
	Platform string
	// Severities keeps the findings that have any of these severities.
	Severities []Severity
	// Fixable keeps the findings that have a fixed version.
	Fixable bool
	// KnownExploited keeps the findings that are known to be exploited.
	KnownExploited bool
	// Excepted lists the excepted findings too. Otherwise they are only counted.
	Excepted bool
	// InScope is as in Query.
	InScope bool
	// When asks about the past, with today's advisories and exceptions. /api/v1/fixes refuses it.
	When
}

// FindingsResult is the response of /api/v1/affected and /api/v1/vulns.
type FindingsResult struct {
	// Verdict is the overall answer.
	Verdict
	// Findings has the known-exploited findings first, and is then sorted by EPSS and severity.
	Findings []Finding `json:"findings"`
	// Advisories lists the advisories of the findings.
	Advisories []Advisory `json:"advisories"`
	// Images lists each image that has one of the findings, with the workloads that the question is about.
	Images []Image `json:"images"`
	// Windows is set for a question about one advisory and the past. It is sorted by workload and time.
	Windows []Window `json:"windows,omitempty"`
	// Exceptions lists the exceptions that the findings refer to.
	Exceptions []Exception `json:"exceptions,omitempty"`
	// Excepted counts the findings that an exception covers, once for each image and namespace.
	Excepted int `json:"excepted"`
	// ListsExcepted repeats FindingsQuery.Excepted. If it is false, Findings omits an image in which the finding is
	// excepted for every workload.
	ListsExcepted bool `json:"listsExcepted,omitempty"`
	// OnlyKnownExploited repeats FindingsQuery.KnownExploited.
	OnlyKnownExploited bool `json:"onlyKnownExploited,omitempty"`
	// FromRecord is true if the findings come from an OSV record in the request. Matching then has no Database.
	FromRecord bool `json:"fromRecord,omitempty"`
	// Matching says how current and complete the findings are.
	Matching Matching `json:"matching"`
	// Gaps describes what could not be searched.
	Gaps
}

// Finding is a package that an advisory affects, with the images that contain it.
type Finding struct {
	// Advisory is an index into FindingsResult.Advisories.
	Advisory int `json:"advisory"`
	// Package is the affected package.
	Package Package `json:"package"`
	// Fix says which versions fix it.
	Fix Fix `json:"fix"`
	// Uncertain is true if the package's version cannot be ruled out. Only an OSV record in the request gives that.
	Uncertain bool `json:"uncertain,omitempty"`
	// In lists the images that have the finding.
	In []Occurrence `json:"in"`
}

// Occurrence is a finding in one image.
type Occurrence struct {
	// Image is an index into FindingsResult.Images.
	Image int `json:"image"`
	// FirstSeen is when the catalog first had this finding for the image. It is zero for an OSV record in the request,
	// and if it could reveal that a namespace which the caller may not see ran the image.
	FirstSeen time.Time `json:"firstSeen,omitzero"`
	// ExceptedIn maps each namespace in which an exception covers the finding to an index into
	// FindingsResult.Exceptions. The namespace "" stands for the workloads that the image does not list.
	ExceptedIn map[string]int `json:"exceptedIn,omitempty"`
}

// Matching describes the database, and all that it could have missed in the images of a question.
type Matching struct {
	// Database is nil if there is none yet.
	Database *VulnerabilityDatabase `json:"database,omitempty"`
	// Stale is true if the database is too old to rule an advisory out.
	Stale bool `json:"stale,omitempty"`
	// Problem says why there is no database, or why its latest update failed.
	Problem string `json:"problem,omitempty"`
	// UnknownAdvisory is the advisory in the question, if the database does not say which packages it affects.
	UnknownAdvisory string `json:"unknownAdvisory,omitempty"`
	// Gaps lists what could not be matched.
	Gaps []MatchGap `json:"gaps,omitempty"`
}

// MatchGapKind says why some of an image's packages could not be matched.
type MatchGapKind string

const (
	// GapNotMatched means that the image has not been matched against the current database yet.
	GapNotMatched MatchGapKind = "ImageNotMatched"
	// GapMatcherError means that matching failed for the image, or for one of its packages.
	GapMatcherError MatchGapKind = "MatcherError"
	// GapDistroNotCovered means that the database has no advisories for the image's distribution, or that the image
	// has a distribution's packages and does not say which.
	GapDistroNotCovered MatchGapKind = "DistroNotCovered"
	// GapEndOfLife means that the image's distribution no longer publishes advisories.
	GapEndOfLife MatchGapKind = "DistroEndOfLife"
	// GapSBOMIncomplete means that the SBOM lacks something that could hide a finding.
	GapSBOMIncomplete MatchGapKind = "SBOMIncomplete"
	// GapSBOMImprecise means that the SBOM lacks something that could only have ruled findings out.
	GapSBOMImprecise MatchGapKind = "SBOMImprecise"
	// GapLibraryNotEvaluated means that a recent advisory names a product that may be one of the image's libraries, and
	// that the library's ecosystem has published nothing about it yet.
	GapLibraryNotEvaluated MatchGapKind = "LibraryNotEvaluated"
	// GapRecordNotEvaluated means that a part of the OSV record in the request cannot be compared with packages.
	GapRecordNotEvaluated MatchGapKind = "RecordNotEvaluated"
)

// MatchGap is one reason, with the images to which it applies.
type MatchGap struct {
	// Kind is the reason in one word.
	Kind MatchGapKind `json:"kind"`
	// Message is a sentence that names no image, such as "debian 8 is past its end of life."
	Message string `json:"message"`
	// Advisories is set if the gap can hide only the advisories with these names. It is empty in an answer.
	Advisories []string `json:"advisories,omitempty"`
	// Images names the images.
	Images []string `json:"images,omitempty"`
	// MoreImages counts the images that Images leaves out. Only an answer about the past leaves any out.
	MoreImages int `json:"moreImages,omitempty"`
}
