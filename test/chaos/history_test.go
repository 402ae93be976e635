package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// maxShareOfGaps keeps the check from passing with a history that is all gaps. About a third of the faults stop the
// watcher or cut it off.
const maxShareOfGaps = 0.7

// trueRun is when a pod really ran. To is zero until it is removed.
type trueRun struct {
	pod *corev1.Pod
	catalogapi.TimeRange
}

// recordedHistory is the catalog's account of the whole test.
type recordedHistory struct {
	catalogapi.PastImages
	// periods is keyed by "namespace Kind/name container ref digest".
	periods map[string][]catalogapi.Period
}

// addShortPod runs a pod for up to two seconds.
func (s *scenario) addShortPod() {
	namespace := pick(s.random, s.scans).Namespace
	s.addPod(namespace, healthyImage)
	s.runFor(0, 2*time.Second)
	s.removePod(namespace, len(s.pods[namespace])-1)
}

// checkHistory compares the history with what really ran: nothing may be wrong, and nothing missing outside a gap.
func (s *scenario) checkHistory() {
	var summary string
	testenv.Within(s.t, recoveryTimeout, func() error {
		recorded, err := s.readHistory()
		if err != nil {
			return err
		}
		summary = recorded.summary(len(s.runs))
		return errors.Join(recorded.compare(s.runs), recorded.checkShareOfGaps(), s.checkAllSearchable(recorded))
	})
	s.t.Log(summary)
}

func (s *scenario) readHistory() (*recordedHistory, error) {
	recorded := &recordedHistory{periods: map[string][]catalogapi.Period{}}
	for _, run := range s.runs {
		query := url.Values{"target": {"pod/" + run.pod.Name}, "since": {harness.Stamp(s.startedAt)}, "inScope": {"true"}}
		var images catalogapi.PastImages
		if err := s.getJSON("history/images?"+query.Encode(), &images); err != nil {
			return nil, err
		}
		if images.Time != nil {
			recorded.Gaps = images.Gaps
		}
		recorded.Images = append(recorded.Images, images.Images...)
	}
	for _, image := range recorded.Images {
		w := image.Workloads[0]
		key := strings.Join([]string{w.Namespace, w.String(), w.Containers[0], image.Name(), image.Digest}, " ")
		recorded.periods[key] = append(recorded.periods[key], *w.Period)
	}
	return recorded, nil
}

// getJSON leaves the result alone if the catalog knows no such thing.
func (s *scenario) getJSON(path string, result any) error {
	response, err := http.Get(s.catalog.Local + "/api/v1/" + path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return json.NewDecoder(response.Body).Decode(result)
	case http.StatusNotFound:
		return nil
	}
	return fmt.Errorf("%s: %s", path, response.Status)
}

func (h *recordedHistory) compare(runs []*trueRun) (err error) {
	for _, run := range runs {
		for _, c := range run.pod.Spec.Containers {
			key := fmt.Sprintf("%s Pod/%s %s %s %s", run.pod.Namespace, run.pod.Name, c.Name, c.Image, standin.Digest(c.Image))
			if problem := h.compareRun(run, h.periods[key]); problem != "" {
				err = errors.Join(err, fmt.Errorf("%s ran %v, and %s: %+v", key, run.TimeRange, problem, h.periods[key]))
			}
			delete(h.periods, key)
		}
	}
	for key, periods := range h.periods {
		err = errors.Join(err, fmt.Errorf("%s never ran, but has the periods %+v", key, periods))
	}
	if err != nil {
		err = fmt.Errorf("%w\nthe gaps are %+v", err, h.HistoryGaps)
	}
	return err
}

// compareRun checks every second of the test.
func (h *recordedHistory) compareRun(run *trueRun, periods []catalogapi.Period) (problem string) {
	const second, tolerance = time.Second, harness.HistoryTolerance
	isWithin := func(t, from, to time.Time, margin time.Duration) bool {
		return !t.Before(from.Add(-margin)) && (to.IsZero() || !t.After(to.Add(margin)))
	}
	wasSeen := false
	for t := h.Time.From; !t.After(h.Time.To); t = t.Add(second) {
		isRecorded := slices.ContainsFunc(periods, func(p catalogapi.Period) bool { return isWithin(t, p.From, p.To, 0) })
		isGap := slices.ContainsFunc(h.gapsIn(run.pod.Namespace), func(g catalogapi.HistoryGap) bool {
			return isWithin(t, g.From, g.To, 0)
		})
		switch {
		case isRecorded && !isGap && !isWithin(t, run.From, run.To, tolerance):
			return fmt.Sprint("is wrongly recorded at ", t)
		case !isRecorded && !isGap && isWithin(t, run.From, run.To, -second):
			return fmt.Sprint("is missing at ", t)
		}
		wasSeen = wasSeen || (!isGap && isWithin(run.From, t, t.Add(second), 0))
	}
	if wasSeen && len(periods) == 0 {
		return "is missing altogether"
	}
	return ""
}

// gapsIn leaves out the gaps of other namespaces, which no scan may cover.
func (h *recordedHistory) gapsIn(namespace string) []catalogapi.HistoryGap {
	return slices.DeleteFunc(slices.Clone(h.HistoryGaps), func(gap catalogapi.HistoryGap) bool {
		return len(gap.Namespaces) > 0 && !slices.Contains(gap.Namespaces, namespace)
	})
}

func (h *recordedHistory) shareOfGaps() float64 {
	var total time.Duration
	for _, gap := range h.gapsIn(builtInNamespace) {
		total += gap.To.Sub(gap.From)
	}
	return total.Seconds() / h.Time.To.Sub(h.Time.From).Seconds()
}

func (h *recordedHistory) checkShareOfGaps() error {
	if share := h.shareOfGaps(); share > maxShareOfGaps {
		return fmt.Errorf("%.0f%% of the time is in gaps: %+v", 100*share, h.HistoryGaps)
	}
	return nil
}

// checkAllSearchable expects an SBOM for each image that was seen to end. An earlier one may have gone unnoticed. An
// image that has left gets three attempts, and a flaky one fails the first attempt of every run.
func (s *scenario) checkAllSearchable(h *recordedHistory) (err error) {
	for _, image := range h.Images {
		hasFailed := strings.Contains(image.Name(), absentImage) ||
			(strings.Contains(image.Name(), flakyImage) && image.Reason == string(stocktake.ReasonRegistryUnavailable))
		if image.SBOM == nil && !image.Workloads[0].Period.EndUnknown && !hasFailed {
			err = errors.Join(err, fmt.Errorf("%s cannot be searched: %s", image.Name(), image.Reason))
		}
	}
	return err
}

func (h *recordedHistory) summary(pods int) string {
	return fmt.Sprintf("the history has %d periods for the %d containers that ran, and %d gaps in %.0f%% of the time",
		len(h.Images), 2*pods, len(h.gapsIn(builtInNamespace)), 100*h.shareOfGaps())
}
