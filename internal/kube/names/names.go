// Package names makes the names and labels of the objects that Stocktake creates.
package names

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
)

// PartOfLabel is on every pod of Stocktake, with the value PartOf.
const (
	PartOfLabel = "app.kubernetes.io/part-of"
	PartOf      = "stocktake"
)

// maxLength is that of a label value, which a Job's name must also fit.
const maxLength = 63

// Hash returns 16 hex digits that identify the parts and their boundaries.
func Hash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// Job names one attempt. Whoever creates it second is refused, which is why no Job runs twice.
func Job(scanName, scanUID string, run int64, imageKey string, attempt int32) string {
	return join("nsscan-"+scanName, Hash(scanUID, strconv.FormatInt(run, 10), imageKey, strconv.Itoa(int(attempt))))
}

// ImageScan names an image's record. The UID keeps it apart from a deleted scan's of the same name.
func ImageScan(scanName, scanUID, imageKey string) string {
	return join(scanName, Hash(scanUID, imageKey))
}

// WorkloadSlice names one of a scan's slices.
func WorkloadSlice(scanName, scanUID, id string) string { return join(scanName, Hash(scanUID, id)) }

// Label cuts an object's name to a valid label value.
func Label(name string) string { return cut(name, maxLength) }

func join(name, hash string) string {
	return cut(strings.ReplaceAll(name, ".", "-"), maxLength-len(hash)-1) + "-" + hash
}

func cut(name string, length int) string {
	return strings.TrimRight(name[:min(len(name), length)], "-.")
}
