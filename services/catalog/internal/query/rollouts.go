package query

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/past"
)

func (v *View) selectTargetRuns(request catalogapi.FindingsQuery, choice past.Request) (*pastSelection, error) {
	others := request
	others.Target, others.Namespace, others.InScope, others.When = "", "", false, catalogapi.When{}
	if request.Target == "" || len(others.Values()) > 0 {
		return nil, errorf(Invalid, "give a target, and nothing else but namespace, inScope, at, since and until")
	}
	return v.past().selectRuns(request, choice)
}

// History returns a workload's rollouts.
func (v *View) History(ctx context.Context, request catalogapi.FindingsQuery) (*catalogapi.HistoryResult, error) {
	s, err := v.selectTargetRuns(request, past.Request{Whole: true})
	if err != nil {
		return nil, err
	}
	if s.Keeps != nil {
		return nil, errorf(NotFound, "the history has no workload %.200q: give KIND/NAME, and not an image", request.Target)
	}

	result := &catalogapi.HistoryResult{Matching: v.Database(), Gaps: s.gaps}
	err = s.AddRollouts(ctx, result, v.isMatched(result.Matching.Database))
	result.Verdict = inventory.DecideRollouts(result, "")
	return result, err
}

// PastImages returns the images that a workload ran, or the periods in which an image ran.
func (v *View) PastImages(request catalogapi.FindingsQuery) (*catalogapi.PastImages, error) {
	s, err := v.selectTargetRuns(request, past.Request{EveryScan: true})
	if err != nil {
		return nil, err
	}

	result := &catalogapi.PastImages{TargetKind: catalogapi.TargetWorkload, Images: []catalogapi.Image{}, Gaps: s.gaps}
	if s.Keeps != nil {
		result.TargetKind = catalogapi.TargetImage
	}
	for i := range s.Runs {
		if result.Images = append(result.Images, s.ImagesByScan(i)...); len(result.Images) > maxPastImages {
			return nil, errTooManyPeriods
		}
	}
	slices.SortStableFunc(result.Images, func(a, b catalogapi.Image) int {
		return a.Workloads[0].Period.From.Compare(b.Workloads[0].Period.From)
	})
	result.Verdict = inventory.DecidePastImages(s.gaps.Searched+s.gaps.Unsearched, result.Gaps)
	return result, nil
}

// downloadPast copies an SBOM that the caller sees in the history. It returns no format if there is none.
func (v *View) downloadPast(checksum string, w io.Writer) (format string, _ error) {
	p := v.past()
	access, best := p.accessIn(""), past.Hidden
	var shown, all []string
	for _, timeline := range p.history.Timelines {
		for i := range timeline.Periods {
			image := timeline.Periods[i].Image
			if image.Checksum != checksum {
				continue
			}
			all = append(all, image.Ref)
			if level := access(&timeline.Container); level.ShowsScanOf(image) {
				best, format, shown = max(best, level), image.Format, append(shown, image.Ref)
			}
		}
	}
	if best == past.Hidden {
		return "", nil
	}

	finder := &textFinder{}
	if best == past.Shared {
		finder.texts = revealingTexts(sortedUnique(append(all, v.state.refsOf(checksum)...)), sortedUnique(shown))
	}
	if err := v.catalog.Store.Download(checksum, io.MultiWriter(w, finder)); err != nil {
		return format, errorf(OutputFailed, "the catalog has no intact copy of the SBOM of %s", cmp.Or(shown...))
	}
	if finder.found {
		return format, errorf(Forbidden, "the SBOM of %s names the image as another namespace does, so only those "+
			"who may read its scan may download it", cmp.Or(shown...))
	}
	return format, nil
}
