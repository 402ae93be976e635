// Package scanspec is the one place that defaults and validates a NamespaceScan's spec.
package scanspec

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/runtime/buildinfo"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// maxSize keeps a spec well within one NATS message.
const maxSize = 256 << 10

// Plan is a valid spec with its defaults applied.
type Plan struct {
	Target   Target
	Schedule schedule.Schedule
	// ScannerImage is empty for the built-in scanner.
	ScannerImage string
	Format       kusari.ScanFormat
	Output       output.Destination
	// SecretInScanNamespace is set when the output's Secret is beside the scan.
	SecretInScanNamespace bool
	Suspend               bool
	IfChanged             bool
	Job                   Job
}

// Parse returns a plan, or the Ready reason and a message that names each wrong field, its value
// and the fix. Mistakes in the output are BuildFailed, and all others InvalidSpec.
func Parse(spec *kusari.NamespaceScanSpec) (*Plan, *statemsg.Problem) {
	var invalid, unbuildable findings
	if size := len(Encode(spec)); size > maxSize {
		invalid.addf("spec is %d bytes: that is over the limit of %d; split it into several scans", size, maxSize)
		return nil, invalid.problem(kusari.ReasonInvalidSpec)
	}
	plan := &Plan{
		Target:       parseTarget(&invalid, spec.Target),
		Schedule:     parseSchedule(&invalid, spec.Schedule),
		ScannerImage: strings.TrimSpace(spec.MikebomImage),
		Format:       spec.ScanFormat,
		Output:       parseOutput(&unbuildable, spec.Output),
		Suspend:      spec.Suspend,
		IfChanged:    spec.RescanPolicy == kusari.RescanIfChanged,
		Job:          parseJob(&invalid, spec.Job),
	}
	plan.SecretInScanNamespace = spec.Output.SecretsFrom == kusari.SecretsFromScanNamespace && plan.Output.Secret != ""
	if sbom.Extension(plan.Format) == "" {
		invalid.add("scanFormat", string(plan.Format), "that is not a format; use "+sbom.Formats)
	}
	if _, err := imageref.Parse(plan.ScannerImage); err != nil && plan.ScannerImage != "" {
		unbuildable.add("mikebomImage", spec.MikebomImage,
			"that is not an image reference; write registry/name:tag, or remove it to use the built-in scanner")
	}
	switch {
	case len(invalid) > 0:
		return nil, append(invalid, unbuildable...).problem(kusari.ReasonInvalidSpec)
	case len(unbuildable) > 0:
		return nil, unbuildable.problem(kusari.ReasonBuildFailed)
	}
	return plan, nil
}

// Encode returns the spec as a Scan message carries it.
func Encode(spec *kusari.NamespaceScanSpec) json.RawMessage {
	data, _ := json.Marshal(spec) // strings and numbers always encode
	return data
}

// FromMessage returns the plan of a scan that may run, and nil for any other.
func FromMessage(scan *statemsg.Scan) *Plan {
	var spec kusari.NamespaceScanSpec
	if scan == nil || scan.Problem != nil || json.Unmarshal(scan.Spec, &spec) != nil {
		return nil
	}
	plan, _ := Parse(&spec)
	return plan
}

// ConfigHash changes when the SBOMs would differ, or go elsewhere.
func (p *Plan) ConfigHash() string {
	destination, _ := json.Marshal(p.Output) // strings always encode
	return names.Hash(append([]string{p.ScannerImage, string(p.Format), string(destination)}, p.Job.ScannerArgs...)...)
}

// Scanner identifies the built-in scanner by its image and this build, since a tag can be pushed
// again. It is empty for a scan with a scanner of its own, which ConfigHash covers.
func (p *Plan) Scanner(builtInImage string) string {
	if p.ScannerImage != "" {
		return ""
	}
	return builtInImage + " " + buildinfo.Get()
}

func parseSchedule(found *findings, spec kusari.Schedule) schedule.Schedule {
	var parsed schedule.Schedule
	zone, err := schedule.ParseZone(spec.TimeZone)
	if err != nil {
		found.add("schedule.timeZone", spec.TimeZone, err.Error())
	}
	switch hasCron, hasInterval := !blank(spec.Cron), !blank(spec.Interval); {
	case hasCron && hasInterval:
		found.addf("spec.schedule has both cron %.80q and interval %.80q: remove one", spec.Cron, spec.Interval)
	case hasCron:
		if parsed, err = schedule.ParseCron(spec.Cron, zone); err != nil {
			found.add("schedule.cron", spec.Cron, err.Error())
		}
	case hasInterval:
		if parsed, err = schedule.ParseInterval(spec.Interval); err != nil {
			found.add("schedule.interval", spec.Interval, err.Error())
		}
	default:
		found.addf(`spec.schedule has neither cron nor interval: set one, such as interval: 6h`)
	}
	return parsed
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }

// findings are the mistakes in a spec, a sentence each.
type findings []string

func (f *findings) add(field, value, advice string) {
	f.addf("spec.%s is %.120q: %s", field, value, advice)
}

func (f *findings) addf(format string, args ...any) {
	*f = append(*f, redact.Text(fmt.Sprintf(format, args...), 500))
}

func (f findings) problem(reason string) *statemsg.Problem {
	const shown = 5
	message := strings.Join(f[:min(len(f), shown)], ". ") + "."
	if len(f) > shown {
		message += fmt.Sprintf(" There are %d more mistakes.", len(f)-shown)
	}
	return &statemsg.Problem{Reason: reason, Message: message}
}
