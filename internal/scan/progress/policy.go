package progress

import (
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Run is a run together with the settings that decide which SBOMs count in it.
type Run struct {
	statemsg.Run
	// IfChanged is set when the run may keep a digest's SBOM from an earlier run.
	IfChanged bool
	// Checks is set for a scan with no schedule, in which a check Job confirms an SBOM that may be kept.
	Checks bool
	Output output.Destination
	Format kusari.ScanFormat
}

// NewRun joins a run and its scan's spec. With a nil spec, only the run's own SBOMs count.
func NewRun(run statemsg.Run, spec *scanspec.Spec) Run {
	if spec == nil {
		return Run{Run: run}
	}
	return Run{
		Run:       run,
		IfChanged: spec.IfChanged,
		Checks:    spec.IfChanged && spec.Unscheduled,
		Output:    spec.Output,
		Format:    spec.Format,
	}
}

// builtIn reports whether the output is the built-in store, which has no ref paths.
func (r Run) builtIn() bool { return r.Output.Type == kusari.OutputCatalog }

// canKeep reports whether an SBOM from an earlier run counts for this run. A run that a user requested
// rescans every image.
func (r Run) canKeep(sbom *stocktake.SBOM) bool {
	sameConfig := sbom.ConfigHash == r.ConfigHash && sbom.Scanner == r.Scanner
	return r.IfChanged && r.Cause != kusari.CauseRequested && sameConfig
}

// canCheck reports whether a check of an SBOM, which may be nil, can take the place of a scan.
func (r Run) canCheck(sbom *stocktake.SBOM) bool {
	return r.Checks && sbom != nil && (sbom.Run == r.Number || r.canKeep(sbom))
}

// confirmed reports whether this run made or checked an SBOM.
func (r Run) confirmed(sbom *stocktake.SBOM) bool {
	return sbom.Run == r.Number || (sbom.CheckedRun == r.Number && r.canKeep(sbom))
}
