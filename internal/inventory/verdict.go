package inventory

import (
	"fmt"
	"slices"
	"strings"
	"time"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// Decide is the one place that turns matches and gaps into an answer. matching counts the images with a match.
func Decide(matching int, gaps catalogapi.Gaps) catalogapi.Verdict {
	var v verdictBuilder
	v.addSimilar(gaps)
	v.addScans(gaps)
	v.addImages(gaps)
	v.addContents(gaps)
	v.addNamespaces(gaps)
	if gaps.Searched == 0 && len(v.Missing) == 0 {
		v.add(true, "NothingSearched", "There is no image to search.")
	}
	searched := fmt.Sprintf("Searched %d of %s", gaps.Searched, count(gaps.Searched+gaps.Unsearched, "image"))
	var where string
	if gaps.Namespace != "" {
		where = " in the namespace " + gaps.Namespace
	}
	switch {
	case matching > 0 && len(v.Missing) > 0:
		v.Answer, v.Summary = catalogapi.Yes, fmt.Sprintf("Found in %s, and there may be more. %s%s.", count(matching, "image"), searched, where)
	case matching > 0:
		v.Answer, v.Summary = catalogapi.Yes, fmt.Sprintf("Found in %s. %s%s.", count(matching, "image"), searched, where)
	case len(v.Missing) > 0:
		v.Answer, v.Summary = catalogapi.NotCertain, fmt.Sprintf("Not certain. %s%s, with no match.", searched, where)
	default:
		v.Answer, v.Summary = catalogapi.No, fmt.Sprintf("Not found in %s%s.", count(gaps.Searched, "image"), where)
	}
	return v.Verdict
}

type verdictBuilder struct{ catalogapi.Verdict }

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (v *verdictBuilder) add(missing bool, kind, format string, args ...any) {
	if reason := (catalogapi.Reason{Kind: kind, Message: fmt.Sprintf(format, args...)}); missing {
		v.Missing = append(v.Missing, reason)
	} else {
		v.Notes = append(v.Notes, reason)
	}
}

func (v *verdictBuilder) addSimilar(gaps catalogapi.Gaps) {
	if len(gaps.Similar) > 0 {
		v.add(true, "SimilarName", "Similar names: %s.", strings.Join(gaps.Similar, ", "))
	}
}

func (v *verdictBuilder) addScans(gaps catalogapi.Gaps) {
	for _, problem := range gaps.ScanProblems {
		missing := problem.Reason != kusari.WarningNamespaceNotFound
		v.add(missing, "Scan", "The scan %s: %s: %s", problem.Scan, problem.Reason, problem.Message)
	}
}

func (v *verdictBuilder) addImages(gaps catalogapi.Gaps) {
	for _, image := range gaps.UnsearchedImages {
		v.add(true, "ImageNotSearched", "%s: %s: %s", image.Name(), image.Reason, image.Message)
	}
	if unlisted := gaps.Unsearched - len(gaps.UnsearchedImages); unlisted > 0 {
		v.add(true, "ImageNotIdentified", "Pods are starting with %s that no scan has identified yet.", count(unlisted, "image"))
	}
	for _, idle := range gaps.UnscannedWorkloads {
		image := "its image " + idle.Image
		if idle.Image == "" {
			image = "its template"
		}
		v.add(true, "WorkloadNotScanned", "%s/%s in %s has no pod, and %s was never scanned. Add %[1]s to the scan's target.kinds, beside Pod.", idle.Kind, idle.Name, idle.Namespace, image)
	}
}

func (v *verdictBuilder) addContents(gaps catalogapi.Gaps) {
	for _, file := range gaps.UnreadableFiles {
		if file.Path == "" {
			v.add(true, "FileUnreadable", "%s: %s", file.Image, file.Reason)
		} else if file.Database {
			v.add(true, "DatabaseUnreadable", "%s: the package database %s could not be read: %s", file.Image, file.Path, file.Reason)
		} else {
			v.add(file.Similar, "FileUnreadable", "%s: %s could not be read: %s", file.Image, file.Path, file.Reason)
		}
	}
	if gaps.UnknownLicenses > 0 {
		v.add(true, "LicenseUnknown", "The licence of %s is unknown.", count(gaps.UnknownLicenses, "package"))
	}
	for _, image := range gaps.EmptyImages {
		v.add(false, "NoPackages", "%s has no packages that the scanner knows.", image)
	}
	for _, tag := range gaps.ScannedByTag {
		v.add(false, "ScannedByTag", "%s was scanned by tag at %s, and the tag may have moved since.", tag.Image, tag.At.UTC().Format(time.RFC3339))
	}
}

func (v *verdictBuilder) addNamespaces(gaps catalogapi.Gaps) {
	advice := " To ask only about what the scans cover, use --in-scope."
	if gaps.InScope {
		advice = ""
	}
	if names := gaps.UncoveredNamespaces; len(names) > 0 {
		v.add(!gaps.InScope, "NamespaceNotCovered", "No scan covers these namespaces: %s.%s", strings.Join(names, ", "), advice)
	}
	if names := gaps.PartlyCovered; len(names) > 0 {
		v.add(!gaps.InScope, "NamespacePartlyCovered", "Scans cover only some images in: %s.%s", strings.Join(names, ", "), advice)
	}
	if gaps.NamespacesUnknown {
		v.add(!gaps.InScope, "NamespacesUnknown", "There may be namespaces that no scan covers: not all of them may be listed.%s", advice)
	}
}

// TruncateReasons keeps the first few reasons of each kind, and counts the rest.
func TruncateReasons(reasons []catalogapi.Reason, few int, hint string) (kept []catalogapi.Reason) {
	seen := map[string]int{}
	for _, reason := range reasons {
		if seen[reason.Kind]++; seen[reason.Kind] <= few {
			kept = append(kept, reason)
		}
	}
	for i, reason := range slices.Backward(slices.Clone(kept)) {
		if more := seen[reason.Kind] - few; more > 0 {
			kept, seen[reason.Kind] = slices.Insert(kept, i+1, catalogapi.Reason{Kind: reason.Kind, Message: fmt.Sprintf("And %d more like that, which %s lists.", more, hint)}), 0
		}
	}
	return kept
}
