package query

import (
	"context"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/findings"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/fixes"
)

// Fixes returns the upgrades that remove the findings that a request selects.
func (v *View) Fixes(request catalogapi.FindingsQuery) (*catalogapi.FixesResult, error) {
	if request.Excepted {
		return nil, errorf(Invalid, "an excepted finding needs no fix: list those with vulns")
	}
	if !request.IsZero() {
		return nil, errorf(Invalid, "fixes are for what runs now: ask vulns about the past")
	}
	snapshot := v.catalog.Findings.Snapshot()
	in, err := v.ask(request, snapshot)
	if err != nil {
		return nil, err
	}

	// Every image that the caller sees is evidence of a base, whatever the question. Any other would reveal itself.
	var bases fixes.Bases
	for _, image := range v.used {
		build := buildOf(image, snapshot)
		if len(image.Refs) > 0 {
			ref, _ := imageref.Parse(image.Refs[0]) // An invalid ref has no repository.
			build.Repository = ref.Repository
		}
		bases.Add(build)
	}

	selected := func(i int) fixes.Build { return buildOf(in.selection.images[i], snapshot) }
	plan := fixes.NewPlan(&in.Question, &bases, selected)
	return &catalogapi.FixesResult{
		Verdict:   in.decide(plan.Counts),
		Upgrades:  plan.Upgrades,
		Images:    in.imagesAt(plan.Images),
		Unfixable: plan.Unfixable,
		Excepted:  plan.Excepted,
		Matching:  in.result.Matching,
		Gaps:      in.result.Gaps,
	}, nil
}

// SharedFixes is Fixes with a result that other requests share.
func (v *View) SharedFixes(ctx context.Context, request catalogapi.FindingsQuery) (*catalogapi.FixesResult, error) {
	return memoized(ctx, v, "fixes", request, func(context.Context) (*catalogapi.FixesResult, error) {
		return v.Fixes(request)
	})
}

// buildOf describes an image by the first of its SBOMs that lists layers.
func buildOf(image *usedImage, snapshot *findings.Snapshot) fixes.Build {
	for _, document := range image.documents {
		if report, ok := snapshot.Of(document.Checksum()); ok && len(report.Layers) > 0 {
			return fixes.Build{Layers: report.Layers, Distro: document.Distro}
		}
	}
	return fixes.Build{}
}
