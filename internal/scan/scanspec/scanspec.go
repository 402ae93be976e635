// Package scanspec defaults and validates a NamespaceScan's spec.
//
// The watcher calls Parse on the NamespaceScan, and publishes a valid spec in the Scan message. The
// scheduler, the dispatcher and the aggregator parse it again from that message with progress.SpecOf.
package scanspec

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/runtime/buildinfo"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// maxSpecBytes keeps a spec well within one NATS message.
const maxSpecBytes = 256 << 10

// Spec is a valid spec with its defaults applied.
type Spec struct {
	Target   Target
	Schedule schedule.Schedule
	// ScannerImage is empty for the built-in scanner.
	ScannerImage string
	Format       kusari.ScanFormat
	Output       output.Destination
	// SecretInScanNamespace is set when the output's Secret is in the scan's namespace instead of the release
	// namespace.
	SecretInScanNamespace bool
	Suspend               bool
	// Unscheduled is set when the spec has no schedule. Schedule is then daily.
	Unscheduled bool
	// IfChanged is set when spec.rescanPolicy is IfChanged, which is the default without a schedule.
	IfChanged bool
	Job       Job
}

// Parse returns the Spec, or a problem whose message names each invalid field, its value and the fix. The reason
// is BuildFailed if only the output or the scanner image is invalid, and otherwise InvalidSpec.
func Parse(spec *kusari.NamespaceScanSpec) (*Spec, *condition.Problem) {
	var specErrs, buildErrs fieldErrors
	if size := len(Encode(spec)); size > maxSpecBytes {
		specErrs.addf("spec is %d bytes: that is over the limit of %d; split it into several scans", size, maxSpecBytes)
		return nil, specErrs.problem(kusari.ReasonInvalidSpec)
	}

	parsed := &Spec{
		Target:       parseTarget(&specErrs, spec.Target),
		Schedule:     parseSchedule(&specErrs, spec.Schedule),
		Job:          parseJob(&specErrs, spec.Job),
		Format:       parseFormat(&specErrs, cmp.Or(spec.ScanFormat, kusari.FormatCycloneDX)),
		Output:       parseOutput(&buildErrs, spec.Output),
		ScannerImage: parseScannerImage(&buildErrs, spec.MikebomImage),
		Suspend:      spec.Suspend,
		Unscheduled:  isBlank(spec.Schedule.Cron) && isBlank(spec.Schedule.Interval),
	}
	parsed.IfChanged = spec.RescanPolicy == kusari.RescanIfChanged || (spec.RescanPolicy == "" && parsed.Unscheduled)
	hasSecret := parsed.Output.Secret != ""
	parsed.SecretInScanNamespace = hasSecret && spec.Output.SecretsFrom == kusari.SecretsFromScanNamespace

	if len(specErrs) > 0 {
		return nil, append(specErrs, buildErrs...).problem(kusari.ReasonInvalidSpec)
	}
	if len(buildErrs) > 0 {
		return nil, buildErrs.problem(kusari.ReasonBuildFailed)
	}
	return parsed, nil
}

// Encode returns the spec in the form that a Scan message carries.
func Encode(spec *kusari.NamespaceScanSpec) json.RawMessage {
	data, _ := json.Marshal(spec) // Strings and numbers always encode.
	return data
}

// ConfigHash covers the settings that affect the content or the location of the SBOMs. A change starts a run.
func (s *Spec) ConfigHash() string {
	destination, _ := json.Marshal(s.Output) // Strings always encode.
	parts := append([]string{s.ScannerImage, string(s.Format), string(destination)}, s.Job.ScannerArgs...)
	return names.Hash(parts...)
}

// Scanner identifies the built-in scanner by its image and by Stocktake's version, because a tag can be pushed
// again. It returns "" for a scan with a custom scanner image, which ConfigHash covers.
func (s *Spec) Scanner(builtInImage string) string {
	if s.ScannerImage != "" {
		return ""
	}
	return builtInImage + " " + buildinfo.Get()
}

func parseFormat(errs *fieldErrors, format kusari.ScanFormat) kusari.ScanFormat {
	if sbom.Extension(format) == "" {
		errs.add("scanFormat", string(format), "that is not a format; use "+sbom.Formats)
	}
	return format
}

func parseScannerImage(errs *fieldErrors, text string) string {
	image := strings.TrimSpace(text)
	if image == "" {
		return ""
	}
	if _, err := imageref.Parse(image); err != nil {
		errs.add("mikebomImage", text,
			"that is not an image reference; write registry/name:tag, or remove it to use the built-in scanner")
	}
	return image
}

func parseSchedule(errs *fieldErrors, spec kusari.Schedule) schedule.Schedule {
	zone, err := schedule.ParseZone(spec.TimeZone)
	if err != nil {
		errs.add("schedule.timeZone", spec.TimeZone, err.Error())
	}

	var parsed schedule.Schedule
	hasCron := !isBlank(spec.Cron)
	hasInterval := !isBlank(spec.Interval)
	switch {
	case hasCron && hasInterval:
		errs.addf("spec.schedule has both cron %.80q and interval %.80q: remove one", spec.Cron, spec.Interval)
	case hasCron:
		parsed, err = schedule.ParseCron(spec.Cron, zone)
		if err != nil {
			errs.add("schedule.cron", spec.Cron, err.Error())
		}
	case hasInterval:
		parsed, err = schedule.ParseInterval(spec.Interval)
		if err != nil {
			errs.add("schedule.interval", spec.Interval, err.Error())
		}
	case !isBlank(spec.TimeZone):
		errs.addf("spec.schedule has a timeZone, but neither cron nor interval: add cron, or remove the schedule")
	default:
		parsed = schedule.Daily
	}
	return parsed
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
