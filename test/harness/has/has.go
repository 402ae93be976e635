// Package has provides matchers for the decoded output of kubectl sbom, for the typed methods of harness.Plugin.
// In the structs that describe an expected item, zero fields match anything.
package has

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// No inverts a matcher.
func No[T any](matcher harness.Matcher[T]) harness.Matcher[T] {
	return harness.Matcher[T]{
		Description: "the absence of " + matcher.Description,
		Matches:     func(output T) bool { return !matcher.Matches(output) },
	}
}

// Item matches a list in which at least one item satisfies matches.
func Item[T any](description string, matches func(T) bool) harness.Matcher[[]T] {
	return harness.Matcher[[]T]{
		Description: description,
		Matches:     func(items []T) bool { return slices.ContainsFunc(items, matches) },
	}
}

// ScanReason matches the output of `status` if a scan's state is reason and its message contains every part.
func ScanReason(reason string, parts ...string) harness.Matcher[[]catalogapi.Scan] {
	return Item(fmt.Sprintf("a scan that is %s with %q", reason, parts), func(scan catalogapi.Scan) bool {
		return scan.Reason == reason && containsAll(scan.Message, parts)
	})
}

// ScanWarning matches the output of `status` if a scan has a warning with the reason that contains every part.
func ScanWarning(reason string, parts ...string) harness.Matcher[[]catalogapi.Scan] {
	return Item(fmt.Sprintf("the warning %s with %q", reason, parts), func(scan catalogapi.Scan) bool {
		for _, warning := range scan.Warnings {
			if warning.Reason == reason && containsAll(warning.Message, parts) {
				return true
			}
		}
		return false
	})
}

// FailedImage matches the output of `status` if an image has failed for the reason.
func FailedImage[Reason ~string](ref string, reason Reason) harness.Matcher[[]catalogapi.Scan] {
	return Item(fmt.Sprintf("%s to have failed with %s", ref, reason), func(scan catalogapi.Scan) bool {
		return slices.ContainsFunc(scan.Failures, func(image catalogapi.Image) bool {
			return image.Name() == ref && image.Reason == string(reason)
		})
	})
}

// Check matches the output of `doctor` if the named check has the result, and a detail that contains every part.
func Check(result, name string, parts ...string) harness.Matcher[[]harness.DoctorCheck] {
	return Item(fmt.Sprintf("the check %q to be %s with %q", name, result, parts), func(got harness.DoctorCheck) bool {
		return got.Result == result && got.Check == name && containsAll(got.Detail, parts)
	})
}

// EventFields describes an expected public event.
type EventFields struct {
	Type messages.EventType
	// Scan is the event's subject, as namespace/name.
	Scan string
	Run  int64
	// Ref is one of the image's references.
	Ref string
}

// Event matches the output of `events` if an event has the fields.
func Event(want EventFields) harness.Matcher[[]harness.Event] {
	return Item(fmt.Sprintf("the event %+v", want), func(got harness.Event) bool {
		return harness.ZeroOrEqual(want.Type, got.Type) &&
			harness.ZeroOrEqual(want.Scan, got.Subject) &&
			harness.ZeroOrEqual(want.Run, got.Data.Run) &&
			(want.Ref == "" || slices.Contains(got.Data.Refs, want.Ref))
	})
}

func containsAll(text string, parts []string) bool {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}
