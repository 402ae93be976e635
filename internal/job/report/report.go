// Package report is how a Job's containers tell the dispatcher what happened: a small JSON
// document in their termination message, and an exit code.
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

// MaxSize is well below what kubelet keeps of a termination message, which it cuts silently.
const MaxSize = 1024

// Exit codes. The Job retries after ExitTransient, and fails at once after the others.
const (
	ExitTransient = 1
	ExitUsage     = 2
	ExitPermanent = 3
)

// Report is a container's last word.
type Report struct {
	Image   *Image   `json:"image,omitempty"`
	Stored  *Stored  `json:"stored,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
}

// Image identifies what was pulled.
type Image struct {
	ResolvedDigest string `json:"resolvedDigest"`
	ManifestDigest string `json:"manifestDigest"`
	Platform       string `json:"platform"`
}

// Stored describes the SBOM under its own name.
type Stored struct {
	Checksum     string `json:"checksum"`
	PackageCount int32  `json:"packageCount"`
}

// Failure is an error that was classified where it arose.
type Failure struct {
	Reason  stocktake.Reason `json:"reason"`
	Message string           `json:"message"`
	// Fix is advice for a scan's owner, where that which goes with the reason would not help.
	Fix string `json:"cure,omitempty"`
	// Permanent is set when trying again within the same Job would not help.
	Permanent bool `json:"permanent,omitempty"`
	// RetryAfter is the seconds that a rate limit asks for, and Registry the host that pods know it by.
	RetryAfter int64  `json:"retryAfter,omitempty"`
	Registry   string `json:"registry,omitempty"`
}

func (f *Failure) Error() string { return f.Message }

// WithFix sets Cure.
func (f *Failure) WithFix(cure string) *Failure {
	f.Fix = cure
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

// Classify returns err's Failure with err's whole, redacted text. An error that has none is
// transient, for the fallback reason.
func Classify(err error, fallback stocktake.Reason) *Failure {
	failure := Failure{Reason: fallback}
	if known, ok := errors.AsType[*Failure](err); ok {
		failure = *known
	}
	failure.Message = redact.Text(err.Error(), MaxSize)
	return &failure
}

// Encode returns at most MaxSize bytes, shortening the message if it must.
func (r Report) Encode() []byte {
	data, _ := json.Marshal(r) // strings and numbers always encode
	for len(data) > MaxSize && r.Failure != nil && len(r.Failure.Message) > 16 {
		failure := *r.Failure
		failure.Message = redact.Text(failure.Message, len(failure.Message)*9/10)
		r.Failure = &failure
		data, _ = json.Marshal(r)
	}
	return data
}

// Write saves the report to each file. It writes in place, since kubelet's file is a mount point.
func (r Report) Write(files ...string) error {
	var errs []error
	for _, file := range files {
		errs = append(errs, os.WriteFile(file, r.Encode(), 0o644))
	}
	return errors.Join(errs...)
}

var digest = regexp.MustCompile(`^sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})$`)

// Decode reads a report, and refuses one whose digests could not be part of a file name.
func Decode(data []byte) (Report, error) {
	var r Report
	if err := json.Unmarshal(data, &r); err != nil {
		return Report{}, fmt.Errorf("reading a report: %w", err)
	}
	if r.Image != nil && (!digest.MatchString(r.Image.ManifestDigest) || !digest.MatchString(r.Image.ResolvedDigest)) {
		return Report{}, errors.New("a report holds a malformed digest")
	}
	return r, nil
}
