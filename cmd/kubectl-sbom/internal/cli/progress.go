package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

const (
	pollInterval = 500 * time.Millisecond
	// maxAPIOutage is how long reads may keep failing before a wait gives up.
	maxAPIOutage     = 30 * time.Second
	progressBarWidth = 30
)

// isDone reports whether there is nothing left to wait for, because the scan has finished or cannot make progress.
func (s scanState) isDone() bool {
	if s.Stale {
		return true
	}
	scan := s.object
	if scan.Status.ObservedGeneration != scan.Generation {
		return false
	}

	// A run with no images never finishes, and a requested run does not start until it has.
	hasNoImages := scan.Status.Ready().Reason == kusari.ReasonNoImagesInScope && s.Images == 0
	return hasNoImages || needsIntervention(scan) || s.runFinished()
}

// runFinished checks both the status and the ImageScans, because the ImageScans can be a second ahead of the status.
func (s scanState) runFinished() bool {
	status := &s.object.Status
	if status.Run == nil || status.Images == nil || hasPendingRunRequest(s.object) {
		return false
	}
	return status.Images.Pending == 0 && s.Waiting == 0 && status.Ready().Reason != kusari.ReasonScanning
}

// needsIntervention reports whether a scan will make no progress until someone resumes or fixes it.
func needsIntervention(scan *kusari.NamespaceScan) bool {
	reason := scan.Status.Ready().Reason
	reconciled := reason != "" && reason != kusari.ReasonNotYetReconciled
	return scan.Spec.Suspend || (reconciled && inventory.Blocked(scan))
}

// hasPendingRunRequest reports whether a run has been requested and has not started yet.
func hasPendingRunRequest(scan *kusari.NamespaceScan) bool {
	requestedAt := scan.Annotations[kusari.RequestedAtAnnotation]
	return requestedAt != "" && scan.Status.Run != nil && scan.Status.Run.RequestedAt != requestedAt
}

func allDone(scans []scanState) bool {
	return !slices.ContainsFunc(scans, func(s scanState) bool { return !s.isDone() })
}

// waitForScans shows the progress of the scans that readScans returns for name until all are done, and returns their
// final state. A timeout of zero means no limit.
func (a *app) waitForScans(
	ctx context.Context, c *cluster.Cluster, name string, timeout time.Duration,
) ([]scanState, error) {
	if timeout > 0 {
		cause := fmt.Errorf("not done after %s; kubectl sbom status -o wide says what it waits for", timeout)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, cause)
		defer cancel()
	}
	progress := progressLine{out: a.stderr}
	defer progress.finish()

	lastSuccess := time.Now()
	for {
		scans, err := a.readScans(ctx, c, name)
		if err != nil && time.Since(lastSuccess) > maxAPIOutage {
			return nil, err
		}
		if err == nil {
			lastSuccess = time.Now()
			progress.update(progressBar(countImages(scans)))
			if allDone(scans) {
				return scans, nil
			}
		}

		if err := waitForNextPoll(ctx); err != nil {
			return nil, err
		}
	}
}

func waitForNextPoll(ctx context.Context) error {
	select {
	case <-time.After(pollInterval):
		return nil
	case <-ctx.Done():
		if errors.Is(ctx.Err(), context.Canceled) {
			return exitError // the user interrupted the wait, and needs no message
		}
		return context.Cause(ctx)
	}
}

// progressLine redraws one line on a terminal. Elsewhere it prints a new line for each change.
type progressLine struct {
	out     io.Writer
	current string
}

func (p *progressLine) update(line string) {
	if line == p.current {
		return
	}
	p.current = line

	if isTerminal(p.out) {
		const clearLine = "\r\x1b[K"
		_, _ = fmt.Fprint(p.out, clearLine, line)
		return
	}
	_, _ = fmt.Fprintln(p.out, line)
}

func (p *progressLine) finish() {
	if p.current != "" && isTerminal(p.out) {
		_, _ = fmt.Fprintln(p.out)
	}
}

// countImages adds up the total, scanned and failed images of the runs that are being waited for.
func countImages(scans []scanState) kusari.ImageCounts {
	var sum kusari.ImageCounts
	for _, scan := range scans {
		counts := scan.object.Status.Images
		if counts == nil {
			continue
		}
		sum.Total += counts.Total
		// Until a requested run starts, the results in the status belong to the previous run.
		if !hasPendingRunRequest(scan.object) {
			sum.Scanned += counts.Scanned
			sum.Failed += counts.Failed
		}
	}
	return sum
}

func progressBar(counts kusari.ImageCounts) string {
	finished := counts.Scanned + counts.Failed
	filled := min(int(progressBarWidth*finished/max(counts.Total, 1)), progressBarWidth)
	bar := strings.Repeat("#", filled) + strings.Repeat("-", progressBarWidth-filled)
	return fmt.Sprintf("[%s] %d of %d scanned, %d failed", bar, counts.Scanned, counts.Total, counts.Failed)
}
