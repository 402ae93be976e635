package query

import (
	"context"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/exposure"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/findings"
)

// Findings provides what the matcher has found. Package findings documents the method.
type Findings interface {
	Snapshot() *findings.Snapshot
}

// Database describes the vulnerability database. The result has no gaps.
func (v *View) Database() catalogapi.Matching {
	return v.catalog.Findings.Snapshot().Matching(v.catalog.Clock.Now())
}

// KnowsAdvisory reports whether the database says which packages an advisory affects.
func (v *View) KnowsAdvisory(name string) bool { return v.catalog.Findings.Snapshot().Knows(name) }

// CommonName returns that of the advisory with an ID. The caller must have seen one of its findings.
func (v *View) CommonName(id string) string {
	for _, advisory := range v.catalog.Findings.Snapshot().Named(id) {
		if record := advisory.Record(); record.ID == id {
			return record.CommonName()
		}
	}
	return id
}

// Affected is like Vulns for a request that must name an advisory.
func (v *View) Affected(ctx context.Context, request catalogapi.FindingsQuery) (*FindingsAnswer, error) {
	if request.Advisory == "" {
		return nil, errorf(Invalid, "give an advisory, such as CVE-2021-44228")
	}
	return v.Vulns(ctx, request)
}

// Vulns returns the findings that a request selects, what could not be matched, and the verdict.
func (v *View) Vulns(ctx context.Context, request catalogapi.FindingsQuery) (*FindingsAnswer, error) {
	if !request.IsZero() {
		if err := normalizeAdvisory(&request); err != nil {
			return nil, err
		}
		return v.pastVulns(ctx, request)
	}
	asked, err := v.ask(request, v.catalog.Findings.Snapshot())
	if err != nil {
		return nil, err
	}
	return asked.list(), nil
}

// inquiry is a request about findings, with all that its answer is taken from.
type inquiry struct {
	exposure.Question
	// selection.images has the same indexes as Question.Images.
	selection *selection
	matchGaps matchGaps
	// result lacks the findings and the verdict.
	result catalogapi.FindingsResult
}

func (v *View) newInquiry(request catalogapi.FindingsQuery, s *selection) *inquiry {
	in := &inquiry{selection: s, result: catalogapi.FindingsResult{ListsExcepted: request.Excepted, Gaps: s.gaps}}
	in.FindingsQuery, in.Exceptions, in.Now = request, v.exceptions, v.catalog.Clock.Now()
	in.Images = make([]exposure.Image, len(s.images))
	for i, image := range s.images {
		in.Images[i] = exposure.Image{Image: s.shown(image), Whole: &image.Image}
	}
	return in
}

// ask puts a request to the matcher's findings.
func (v *View) ask(request catalogapi.FindingsQuery, snapshot *findings.Snapshot) (*inquiry, error) {
	if err := normalizeAdvisory(&request); err != nil {
		return nil, err
	}
	s, err := v.selectImages(request)
	if err != nil {
		return nil, err
	}
	in := v.newInquiry(request, s)
	in.readReports(snapshot)
	return in, nil
}

func normalizeAdvisory(request *catalogapi.FindingsQuery) (err error) {
	if request.Advisory == "" {
		return nil
	}
	if request.Advisory, err = match.ParseAdvisory(request.Advisory); err != nil {
		return badRequest(err)
	}
	return nil
}

func (in *inquiry) list() *FindingsAnswer {
	listing := in.List()
	answer := in.answer(listing)
	for i, index := range listing.Images {
		if image := &in.Images[index]; image.Image == image.Whole {
			answer.whole[i] = in.selection.images[index]
		}
	}
	return answer
}

// answer does not need in.selection.
func (in *inquiry) answer(listing *exposure.Listing) *FindingsAnswer {
	answer := &FindingsAnswer{FindingsResult: in.result, whole: make([]*usedImage, len(listing.Images))}
	answer.Findings, answer.Advisories, answer.Exceptions = listing.Findings, listing.Advisories, listing.Exceptions
	answer.Images = in.imagesAt(listing.Images)
	answer.Excepted = listing.Excepted
	answer.Verdict = in.decide(listing.Counts)
	return answer
}

func (in *inquiry) decide(counts exposure.Counts) catalogapi.Verdict {
	result := in.result
	result.Excepted = counts.Excepted
	return inventory.DecideFindings(counts.Affected, &result)
}

// imagesAt returns the images for a result. Like those of a search, they have no SBOM.
func (in *inquiry) imagesAt(indexes []int) []catalogapi.Image {
	images := make([]catalogapi.Image, len(indexes))
	for i, index := range indexes {
		images[i] = *in.Images[index].Image
		images[i].SBOM = nil
	}
	return images
}
