package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

const (
	pollEvery = 500 * time.Millisecond
	// patience is how long the API server may be away during a wait.
	patience = 30 * time.Second
)

// stuck reports whether a scan will do nothing until someone acts.
func stuck(scan *kusari.NamespaceScan) bool {
	reason := scan.Status.Ready().Reason
	return scan.Status.ObservedGeneration == scan.Generation && (scan.Spec.Suspend || inventory.Blocked(scan) && reason != kusari.ReasonNotYetReconciled && reason != "")
}

// requested reports whether a run has been asked for, and is yet to start.
func requested(scan *kusari.NamespaceScan) bool {
	request := scan.Annotations[kusari.RequestedAtAnnotation]
	return request != "" && scan.Status.Run != nil && scan.Status.Run.RequestedAt != request
}

// settled reports whether a scan has nothing under way. Its ImageScans can be a second ahead of its
// status, so both must say so.
func (s scanState) settled() bool {
	scan, status := s.object, s.object.Status
	idle := status.ObservedGeneration == scan.Generation && status.Run != nil && !requested(scan) &&
		status.Images != nil && status.Images.Pending == 0 && s.Waiting == 0 && status.Ready().Reason != kusari.ReasonScanning
	// A run with no images stays open, and holds back a request.
	return idle || s.Stale || stuck(scan) || status.ObservedGeneration == scan.Generation && status.Ready().Reason == kusari.ReasonNoImagesInScope && s.Images == 0
}

// await shows the progress of scans until each has settled, and returns them as they then are.
func (a *app) await(ctx context.Context, timeout time.Duration, read func(context.Context) ([]scanState, error)) ([]scanState, error) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("not done after %s; kubectl sbom status -o wide says what it waits for", timeout))
		defer cancel()
	}
	var shown string
	defer func() {
		if shown != "" && isTerminal(a.notes) {
			_, _ = fmt.Fprintln(a.notes)
		}
	}()
	for answered := time.Now(); ; {
		scans, err := read(ctx)
		if err == nil {
			answered, shown = time.Now(), a.show(bar(scans), shown)
			if !slices.ContainsFunc(scans, func(s scanState) bool { return !s.settled() }) {
				return scans, nil
			}
		} else if time.Since(answered) > patience {
			return nil, err
		}
		select {
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.Canceled) {
				return nil, exitError
			}
			return nil, context.Cause(ctx)
		case <-time.After(pollEvery):
		}
	}
}

// show redraws one line on a terminal, and elsewhere prints each change.
func (a *app) show(line, shown string) string {
	if line != shown && isTerminal(a.notes) {
		_, _ = fmt.Fprint(a.notes, "\r\x1b[K", line)
	} else if line != shown {
		_, _ = fmt.Fprintln(a.notes, line)
	}
	return line
}

func bar(scans []scanState) string {
	const width = 30
	var sum kusari.ImageCounts
	for _, scan := range scans {
		counts := scan.object.Status.Images
		if counts == nil {
			continue
		}
		// Until a requested run starts, the counts are the last run's.
		if sum.Total += counts.Total; !requested(scan.object) {
			sum.Scanned, sum.Failed = sum.Scanned+counts.Scanned, sum.Failed+counts.Failed
		}
	}
	filled := min(int(width*(sum.Scanned+sum.Failed)/max(sum.Total, 1)), width)
	return fmt.Sprintf("[%s%s] %d of %d scanned, %d failed", strings.Repeat("#", filled), strings.Repeat("-", width-filled), sum.Scanned, sum.Total, sum.Failed)
}
