package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

type statusOptions struct {
	watch   bool
	timeout time.Duration
	// minCoverage is a percentage. Zero disables the check.
	minCoverage float64
}

func (a *app) newStatusCommand() *cobra.Command {
	var opts statusOptions
	command := &cobra.Command{
		Use:   "status [SCAN]",
		Short: "Show the coverage, the failures and the next run of scans",
		Long: `Show the coverage, the failures and the next run of scans.

Without a scan's name or -n, it shows every scan, the coverage of the whole cluster,
and the namespaces that no scan covers.`,
		Example: `  kubectl sbom status
  kubectl sbom status prod --watch --fail-under 100`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeWith(a.scanNames),
		RunE: a.withCluster(func(ctx context.Context, c *cluster.Cluster, args []string) error {
			return a.runStatus(ctx, c, optionalArg(args), opts)
		}),
	}

	flags := command.Flags()
	flags.BoolVarP(&opts.watch, "watch", "w", false, "Show progress until no image is pending")
	flags.DurationVar(&opts.timeout, "timeout", 0, "How long to watch; 0 means no limit")
	flags.Float64Var(&opts.minCoverage, "fail-under", 0, "Exit with 1 if a scan is blocked or stale, finds no image, "+
		"or has an SBOM for less than this `percentage` of its images")
	a.addOutputFlag(command)
	return command
}

func (a *app) runStatus(ctx context.Context, c *cluster.Cluster, name string, opts statusOptions) error {
	isPercentage := opts.minCoverage >= 0 && opts.minCoverage <= 100 // false for NaN
	if !isPercentage {
		return fmt.Errorf("--fail-under is %v: give a percentage from 0 to 100", opts.minCoverage)
	}

	// This read comes first even with --watch, so that a wrong name fails at once and is not retried.
	scans, err := a.readRequestedScans(ctx, c, name)
	if err == nil && opts.watch {
		scans, err = a.waitForScans(ctx, c, name, opts.timeout)
	}
	if err != nil {
		return err
	}
	if err := a.printStatus(c, scans); err != nil {
		return err
	}
	if name == "" && a.allNamespaces && !a.format.isStructured() {
		a.printSummary(ctx, c, scans)
	}

	if opts.minCoverage > 0 {
		return a.checkCoverage(scans, opts.minCoverage)
	}
	if slices.ContainsFunc(scans, func(s scanState) bool { return s.Stale }) {
		return exitNotCertain
	}
	return nil
}

// readRequestedScans reads the whole cluster's scans, unless the command line says which to read.
func (a *app) readRequestedScans(ctx context.Context, c *cluster.Cluster, name string) ([]scanState, error) {
	if name == "" && !c.NamespaceExplicit && !a.allNamespaces {
		return a.readClusterScans(ctx, c)
	}
	return a.readScans(ctx, c, name)
}

// checkCoverage implements --fail-under. It prints each scan that fails the check, and fails if there is no scan.
func (a *app) checkCoverage(scans []scanState, minCoverage float64) error {
	if len(scans) == 0 {
		return exitNo
	}

	var result error
	for _, s := range scans {
		switch {
		case s.Blocked || s.Images == 0:
			a.notef("%s is %s.", s.ID(), s.Reason)
			result = exitNo
		case 100*float64(s.Covered) < minCoverage*float64(s.Images):
			a.notef("%s covers %v%% of its images, which is under %v%%.", s.ID(), s.Percent(), minCoverage)
			result = exitNo
		}
	}
	return result
}

func (a *app) printStatus(c *cluster.Cluster, scans []scanState) error {
	switch {
	case a.format.isStructured():
		return a.printStructured(scans)
	case len(scans) == 0 && a.allNamespaces:
		a.notef("There is no NamespaceScan.")
		return nil
	case len(scans) == 0:
		a.notef("The namespace %s has no NamespaceScan. Use -A to look in all namespaces.", c.Namespace)
		return nil
	}

	t := a.newTable("NAMESPACE", "SCAN", "STATE", "COVERAGE", "FAILED", "PENDING", "LAST COMPLETED", "NEXT RUN",
		"+MESSAGE")
	for _, s := range scans {
		coverage := fmt.Sprintf("%d/%d (%v%%)", s.Covered, s.Images, s.Percent())
		nextRun := relativeTime(s.NextRun)
		if s.Suspended {
			nextRun = "suspended"
		}
		t.addRow(s.Namespace, s.Name, s.Reason, coverage, fmt.Sprint(s.Run.Failed), fmt.Sprint(s.Run.Pending),
			relativeTime(s.LastCompleted), nextRun, s.Message)
	}
	return errors.Join(t.flush(), a.printProblems(scans))
}

// scanProblem is a row of the table below the status. image is empty for a problem of the scan as a whole.
type scanProblem struct {
	scan, image, reason, message string
}

func (s scanState) problems() []scanProblem {
	var problems []scanProblem
	suspendedWithWork := s.Suspended && s.Waiting > 0
	if s.Blocked || s.Reason == kusari.ReasonNoImagesInScope || suspendedWithWork {
		problems = append(problems, scanProblem{scan: s.ID(), reason: s.Reason, message: s.Message})
	}
	for _, warning := range s.Warnings {
		problems = append(problems, scanProblem{scan: s.ID(), reason: warning.Reason, message: warning.Message})
	}
	for _, image := range s.Failures {
		problems = append(problems, scanProblem{
			scan:    s.ID(),
			image:   image.Name(),
			reason:  image.Reason,
			message: image.Message,
		})
	}
	return problems
}

func (a *app) printProblems(scans []scanState) error {
	var problems []scanProblem
	for _, s := range scans {
		problems = append(problems, s.problems()...)
	}
	if len(problems) == 0 {
		return nil
	}

	_, _ = fmt.Fprintln(a.stdout)
	t := a.newTable("SCAN", "IMAGE", "REASON", "CAUSE")
	for _, problem := range problems {
		t.addRow(problem.scan, problem.image, problem.reason, problem.message)
	}
	return t.flush()
}
