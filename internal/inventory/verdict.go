package inventory

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/timerange"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// Decide returns the verdict of a search, given the number of images that contain a match. Every output format shows
// this verdict. The answer is No only if nothing matches and no gap could hide a match.
func Decide(matchingImages int, gaps catalogapi.Gaps) catalogapi.Verdict {
	var b verdictBuilder
	b.addGaps(&gaps)
	b.conclude(matchingImages, gaps.Searched, &gaps)
	return b.Verdict
}

// DecideList is like Decide for a list of what is in the images, which has count things with the given name.
func DecideList(count int, noun string, gaps catalogapi.Gaps) catalogapi.Verdict {
	var b verdictBuilder
	b.addGaps(&gaps)
	b.concludeWith(count, plural(count, noun), gaps.Searched, &gaps)
	return b.Verdict
}

func (b *verdictBuilder) addGaps(gaps *catalogapi.Gaps) {
	b.addSimilarNames(gaps)
	b.addHistoryGaps(gaps)
	b.addScanProblems(gaps)
	b.addUnsearchedImages(gaps)
	b.addUnconfirmedWorkloads(gaps)
	b.addContentGaps(gaps)
	b.addNamespaceGaps(gaps)
	// The history knows when a namespace was watched and empty, unless --in-scope has left it out.
	isKnownEmpty := gaps.Time != nil && len(gaps.HistoryGaps)+len(gaps.UncoveredNamespaces) == 0 && !gaps.NamespacesUnknown
	if gaps.Searched == 0 && len(b.Missing) == 0 && !isKnownEmpty {
		b.addMissing("NothingSearched", "There is no image to search.")
	}
}

// conclude sets the answer and the summary, once all gaps have been added.
func (b *verdictBuilder) conclude(matchingImages, searchedImages int, gaps *catalogapi.Gaps) {
	b.concludeWith(matchingImages, "in "+plural(matchingImages, "image"), searchedImages, gaps)
}

// concludeWith takes the number of matches, and the words for them that follow "Found".
func (b *verdictBuilder) concludeWith(matches int, found string, searchedImages int, gaps *catalogapi.Gaps) {
	where := describeScope(gaps)
	searched := fmt.Sprintf("Searched %d of %s%s", searchedImages, plural(gaps.Searched+gaps.Unsearched, "image"), where)

	incomplete := len(b.Missing) > 0
	switch {
	case matches > 0 && incomplete:
		b.Answer = catalogapi.Yes
		b.Summary = fmt.Sprintf("Found %s, and there may be more. %s.", found, searched)
	case matches > 0:
		b.Answer = catalogapi.Yes
		b.Summary = fmt.Sprintf("Found %s. %s.", found, searched)
	case incomplete:
		b.Answer = catalogapi.NotCertain
		b.Summary = fmt.Sprintf("Not certain. %s, with no match.", searched)
	default:
		b.Answer = catalogapi.No
		b.Summary = fmt.Sprintf("Not found in %s%s.", plural(gaps.Searched, "image"), where)
	}
}

// describeScope returns the end of a sentence that says which namespace and time a question is about, or "".
func describeScope(gaps *catalogapi.Gaps) (where string) {
	if gaps.Namespace != "" {
		where = " in the namespace " + gaps.Namespace
	}
	if gaps.Time != nil {
		where += " " + timerange.Describe(*gaps.Time)
	}
	return where
}

// verdictBuilder sorts each gap into Missing or Notes.
type verdictBuilder struct {
	catalogapi.Verdict
}

// addMissing adds a gap that could hide a match, and so rules out the answer No.
func (b *verdictBuilder) addMissing(kind, format string, args ...any) {
	b.Missing = append(b.Missing, catalogapi.Reason{Kind: kind, Message: fmt.Sprintf(format, args...)})
}

// addNote adds a gap that does not affect the answer.
func (b *verdictBuilder) addNote(kind, format string, args ...any) {
	b.Notes = append(b.Notes, catalogapi.Reason{Kind: kind, Message: fmt.Sprintf(format, args...)})
}

func (b *verdictBuilder) addSimilarNames(gaps *catalogapi.Gaps) {
	if len(gaps.Similar) > 0 {
		b.addMissing("SimilarName", "Similar names: %s.", strings.Join(gaps.Similar, ", "))
	}
}

func (b *verdictBuilder) addScanProblems(gaps *catalogapi.Gaps) {
	const format = "The scan %s: %s: %s"
	for _, problem := range gaps.ScanProblems {
		if problem.CouldHideMatch() {
			b.addMissing("Scan", format, problem.Scan, problem.Reason, problem.Message)
		} else {
			b.addNote("Scan", format, problem.Scan, problem.Reason, problem.Message)
		}
	}
}

func (b *verdictBuilder) addUnsearchedImages(gaps *catalogapi.Gaps) {
	for _, image := range gaps.UnsearchedImages {
		b.addMissing("ImageNotSearched", "%s: %s: %s", image.Name(), image.Reason, image.Message)
	}
	if unidentified := gaps.Unsearched - len(gaps.UnsearchedImages); unidentified > 0 && gaps.Time != nil {
		b.addMissing("ImageNotSearched", "And %s that could not be searched.", plural(unidentified, "more image"))
	} else if unidentified > 0 {
		b.addMissing("ImageNotIdentified", "Pods are starting, and the digest of at least %s is not known yet.",
			plural(unidentified, "image"))
	}

	for _, tag := range gaps.MovedTags {
		b.addMissing("TagMoved", "%s now points to %s, which has not been scanned yet.",
			tag.Image, cmp.Or(tag.Digest, "another image"))
	}

	for _, workload := range gaps.UnscannedWorkloads {
		unscanned := "its image " + workload.Image
		if workload.Image == "" {
			unscanned = "its template"
		}
		b.addMissing("WorkloadNotScanned",
			"%s/%s in %s has no pod, and %s was never scanned. Add %s to the scan's target.kinds, beside Pod.",
			workload.Kind, workload.Name, workload.Namespace, unscanned, workload.Kind)
	}
}

func (b *verdictBuilder) addUnconfirmedWorkloads(gaps *catalogapi.Gaps) {
	for _, workload := range gaps.UnconfirmedWorkloads {
		b.addMissing("PullNotConfirmed",
			"%s/%s in %s names %s, and nothing shows yet that your namespaces can pull it. "+
				"Run one of its pods, or check its ref and its pull secret and have the image scanned.",
			workload.Kind, workload.Name, workload.Namespace, cmp.Or(workload.Image, "an image"))
	}
}

func (b *verdictBuilder) addContentGaps(gaps *catalogapi.Gaps) {
	for _, file := range gaps.UnreadableFiles {
		b.addUnreadableFile(file)
	}
	if gaps.UnknownLicenses > 0 {
		b.addMissing("LicenseUnknown", "The licence of %s is unknown.", plural(gaps.UnknownLicenses, "package"))
	}
	for _, image := range gaps.EmptyImages {
		b.addNote("NoPackages", "%s has no packages that the scanner knows.", image)
	}
	for _, tag := range gaps.ScannedByTag {
		b.addNote("ScannedByTag", "The SBOM of %s describes what that tag pointed to at %s. The tag may have moved since.",
			tag.Image, formatTime(&tag.At))
	}
}

func (b *verdictBuilder) addUnreadableFile(file catalogapi.UnreadableFile) {
	const format = "%s: %s could not be read: %s"
	switch {
	case file.Path == "":
		// The entry stands for files that were too many to list, so their names cannot be checked.
		b.addMissing("FileUnreadable", "%s: %s", file.Image, file.Reason)
	case file.Database:
		b.addMissing("DatabaseUnreadable", format, file.Image, "the package database "+file.Path, file.Reason)
	case file.Similar:
		b.addMissing("FileUnreadable", format, file.Image, file.Path, file.Reason)
	default:
		b.addNote("FileUnreadable", format, file.Image, file.Path, file.Reason)
	}
}

// addOutOfScope adds a gap that the scans leave on purpose, and that --in-scope turns into a note.
func (b *verdictBuilder) addOutOfScope(gaps *catalogapi.Gaps, kind, message string) {
	if gaps.InScope {
		b.addNote(kind, "%s", message)
	} else {
		b.addMissing(kind, "%s To ask only about what the scans cover, use --in-scope.", message)
	}
}

func (b *verdictBuilder) addNamespaceGaps(gaps *catalogapi.Gaps) {
	add := func(kind, message string) { b.addOutOfScope(gaps, kind, message) }

	if names := gaps.UncoveredNamespaces; len(names) > 0 {
		add("NamespaceNotCovered", "No scan covers these namespaces: "+strings.Join(names, ", ")+".")
	}
	if names := gaps.PartlyCovered; len(names) > 0 {
		add("NamespacePartlyCovered", "Scans cover only some images in: "+strings.Join(names, ", ")+".")
	}
	if names := gaps.VisibleNamespaces; len(names) > 0 {
		// --in-scope does not apply, because the scans may well cover the hidden namespaces.
		b.addMissing("NamespacesHidden", "You see only the namespaces whose pods you may list: %s. "+
			"To ask about one of them, use -n.", strings.Join(names, ", "))
	} else if gaps.NamespacesUnknown {
		add("NamespacesUnknown", "There may be namespaces that no scan covers: not all of them may be listed.")
	}
}

// plural formats a count with its noun, as in "1 image" or "2 images".
func plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// TruncateReasons keeps the first limit reasons of each kind, and replaces the rest with a line that counts them.
// fullList tells the user where to find all of them, such as "-o wide".
func TruncateReasons(reasons []catalogapi.Reason, limit int, fullList string) []catalogapi.Reason {
	total := map[string]int{}
	for _, reason := range reasons {
		total[reason.Kind]++
	}

	var kept []catalogapi.Reason
	seen := map[string]int{}
	for _, reason := range reasons {
		seen[reason.Kind]++
		if seen[reason.Kind] <= limit {
			kept = append(kept, reason)
		}
		if omitted := total[reason.Kind] - limit; seen[reason.Kind] == limit && omitted > 0 {
			message := fmt.Sprintf("And %d more like that, which %s lists.", omitted, fullList)
			kept = append(kept, catalogapi.Reason{Kind: reason.Kind, Message: message})
		}
	}
	return kept
}
