// Package report defines how a Job's containers return their result: an exit code, and a small JSON document
// in the termination message. cmd/scanner and cmd/transfer write the report, and the dispatcher's package
// outcome reads it from the pod's status.
package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"

	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// MaxSize is the size limit of an encoded report in bytes. It is well below the size at which kubelet silently
// truncates a termination message.
const MaxSize = 1024

// Exit codes. The Job retries after ExitTransient, and fails at once after the others.
const (
	ExitTransient = 1
	ExitUsage     = 2
	ExitPermanent = 3
)

// Report is a container's result. It has either a Failure, or the fields for the steps that succeeded.
type Report struct {
	Image   *Image   `json:"image,omitempty"`
	Stored  *Stored  `json:"stored,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
	// Outdated is the result of a check that could not confirm the previous SBOM.
	Outdated *Outdated `json:"outdated,omitempty"`
}

// Outdated says why an image has to be scanned again. Exactly one field is set.
type Outdated struct {
	// TagMovedTo is the digest that the tag points to now.
	TagMovedTo string `json:"tagMovedTo,omitempty"`
	// Lost is true if the SBOM has been deleted or damaged.
	Lost bool `json:"lost,omitempty"`
	// Unreadable is true if the SBOM's bytes are needed and the Job may not read them. It may well be intact.
	Unreadable bool `json:"unreadable,omitempty"`
}

// Image identifies what was pulled.
type Image struct {
	ResolvedDigest string `json:"resolvedDigest"`
	ManifestDigest string `json:"manifestDigest"`
	Platform       string `json:"platform"`
	// Public is true if the registry serves the image without credentials.
	Public bool `json:"public,omitempty"`
	// PulledWith lists the namespaces whose pull secrets hold the credential that worked, separated by spaces.
	PulledWith string `json:"pulledWith,omitempty"`
}

// Stored describes the SBOM that the output holds for the image. Task.Location says where it is.
type Stored struct {
	Checksum     string `json:"checksum"`
	ContentHash  string `json:"contentHash,omitempty"`
	PackageCount int32  `json:"packageCount"`
	// Kept is true if it is the task's previous SBOM.
	Kept bool `json:"kept,omitempty"`
	// Revision is true if it is at a revision path, and not at the digest path.
	Revision bool `json:"revision,omitempty"`
	// RefCollisions holds up to MaxRefCollisions ref hashes whose paths were left to another ref.
	RefCollisions []string `json:"refCollisions,omitempty"`
}

// These limits keep a report within MaxSize.
const (
	MaxRefCollisions    = 10
	MaxPulledWithLength = 200
)

// Failure is an error that was classified where it arose.
type Failure struct {
	Reason  stocktake.Reason `json:"reason"`
	Message string           `json:"message"`
	// Fix is advice for the scan's owner. If set, it replaces the default advice for Reason.
	// The JSON name stays, because a Job of the previous release may still be running after an upgrade.
	Fix string `json:"cure,omitempty"`
	// Permanent is set when trying again within the same Job would not help.
	Permanent bool `json:"permanent,omitempty"`
	// RetryAfter is how many seconds a rate-limited registry asked to wait.
	RetryAfter int64 `json:"retryAfter,omitempty"`
	// Registry is the rate-limited registry as pod specs name it, even if one of its mirrors answered.
	Registry string `json:"registry,omitempty"`
}

func (f *Failure) Error() string { return f.Message }

// WithFix sets f.Fix and returns f.
func (f *Failure) WithFix(fix string) *Failure {
	f.Fix = fix
	return f
}

// Transient returns a failure that is worth retrying.
func Transient(reason stocktake.Reason, format string, args ...any) *Failure {
	return &Failure{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Permanent returns a failure that ends the Job.
func Permanent(reason stocktake.Reason, format string, args ...any) *Failure {
	failure := Transient(reason, format, args...)
	failure.Permanent = true
	return failure
}

// Classify returns a copy of the Failure that err wraps, with the full, redacted text of err as its message.
// If err wraps no Failure, the result is transient and has the fallback reason.
func Classify(err error, fallback stocktake.Reason) *Failure {
	failure := Failure{Reason: fallback}
	if known, ok := errors.AsType[*Failure](err); ok {
		failure = *known
	}
	failure.Message = redact.Text(err.Error(), MaxSize)
	return &failure
}

// Encode returns the report as JSON. It shortens a failure's message until the report fits in MaxSize bytes.
func (r Report) Encode() []byte {
	const minMessageLength = 16

	data, _ := json.Marshal(r) // Encoding strings and numbers cannot fail.
	for len(data) > MaxSize && r.Failure != nil && len(r.Failure.Message) > minMessageLength {
		failure := *r.Failure
		failure.Message = redact.Text(failure.Message, len(failure.Message)*9/10)
		r.Failure = &failure
		data, _ = json.Marshal(r)
	}
	return data
}

// Write saves the report to each file. It cannot rename a temporary file, because the termination
// message file is a mount point.
func (r Report) Write(files ...string) error {
	var errs []error
	for _, file := range files {
		errs = append(errs, os.WriteFile(file, r.Encode(), 0o644))
	}
	return errors.Join(errs...)
}

var validDigest = regexp.MustCompile(`^sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})$`)

// Decode parses a report. It rejects malformed digests, because a digest becomes part of a file name.
func Decode(data []byte) (Report, error) {
	var r Report
	if err := json.Unmarshal(data, &r); err != nil {
		return Report{}, fmt.Errorf("reading a report: %w", err)
	}
	if r.Image == nil {
		return r, nil
	}
	if !validDigest.MatchString(r.Image.ManifestDigest) || !validDigest.MatchString(r.Image.ResolvedDigest) {
		return Report{}, errors.New("a report holds a malformed digest")
	}
	return r, nil
}
