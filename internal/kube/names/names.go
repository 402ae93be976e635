// Package names derives the names and labels of the objects that Stocktake creates. The names are deterministic, and
// existing objects are found by them after an upgrade, so the scheme must not change.
package names

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
)

// Every pod of Stocktake has the label PartOfLabel with the value PartOf.
const (
	PartOfLabel = "app.kubernetes.io/part-of"
	PartOf      = "stocktake"
)

// maxLength is the limit for a label value. It also applies to a Job's name, which becomes a label on its pods.
const maxLength = 63

// Hash returns a hash of the parts as 16 hex digits. Boundaries count: ("ab", "c") and ("a", "bc") differ.
func Hash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// Job returns the name of the Job for one attempt to scan an image. A second create of the same attempt fails with
// AlreadyExists, which keeps it from running twice.
func Job(scanName, scanUID string, run int64, imageKey string, attempt int32) string {
	hash := Hash(scanUID, strconv.FormatInt(run, 10), imageKey, strconv.Itoa(int(attempt)))
	return withHashSuffix("nsscan-"+scanName, hash)
}

// ImageScan returns the name of an image's ImageScan. The scan's UID keeps it from colliding with the ImageScans of a
// deleted scan that had the same name.
func ImageScan(scanName, scanUID, imageKey string) string {
	return withHashSuffix(scanName, Hash(scanUID, imageKey))
}

// WorkloadSlice returns the name of one of a scan's WorkloadSlices.
func WorkloadSlice(scanName, scanUID, id string) string {
	return withHashSuffix(scanName, Hash(scanUID, id))
}

// Label truncates an object's name to a valid label value.
func Label(name string) string { return truncate(name, maxLength) }

func withHashSuffix(name, hash string) string {
	return truncate(strings.ReplaceAll(name, ".", "-"), maxLength-len(hash)-1) + "-" + hash
}

// truncate also removes trailing punctuation, because a name must end with a letter or a digit.
func truncate(name string, length int) string {
	return strings.TrimRight(name[:min(len(name), length)], "-.")
}
