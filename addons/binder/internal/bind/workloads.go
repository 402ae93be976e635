package bind

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/inject"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/kinds"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// writers is how many workloads are changed at once.
const writers = 8

// work is what a pass is to do to workloads.
type work struct {
	resource meta.Resource
	steps    []step
	remark   string
	// missing is set if the one workload that is named does not exist.
	missing error
}

// step binds one workload or, with no projection, unbinds it. It is not taken if it has an error.
type step struct {
	workload   *unstructured.Unstructured
	projection *inject.Projection
	err        error
}

func (p *pass) plan(ctx context.Context, in intent, checksum string) (w work, err error) {
	var projection inject.Projection
	if in.workloads != nil {
		if w.resource, err = p.Kinds.Find(in.workloads.kind); err == nil {
			projection, w.remark, err = in.project(ctx, w.resource)
		}
		if projection.Secret, projection.Checksum = in.secret, checksum; err != nil {
			return w, err
		}
		if w.steps, err = p.stepsIn(ctx, w.resource, func(workload *unstructured.Unstructured) *inject.Projection {
			if name := in.workloads.name; workload.GetName() == name || name == "" && in.selector.Matches(labels.Set(workload.GetLabels())) {
				return &projection
			}
			return nil
		}); err != nil {
			return w, err
		}
		if name := in.workloads.name; name != "" && !slices.ContainsFunc(w.steps, func(s step) bool { return s.projection != nil }) {
			w.missing = reasons.ApplicationNotFound.Errorf("There is no %s %s. It is bound as soon as there is.", w.resource.Kind, name)
		}
	}
	former, err := p.formerly(ctx, w.resource)
	w.steps = append(w.steps, former...)
	for _, s := range w.steps {
		if s.err != nil && inject.Bound(s.workload, p.id) {
			return w, s.err
		}
	}
	return w, err
}

// formerly returns the steps that unbind every resource but one. A kind that has gone has nothing bound.
func (p *pass) formerly(ctx context.Context, except meta.Resource) (steps []step, err error) {
	summary, _ := p.binding.State()
	for _, touched := range summary.Touched {
		if kinds.Plural(touched) == kinds.Plural(except) {
			continue
		}
		resource, err := p.Kinds.Find(kinds.Name{Group: touched.Group, Version: touched.Version, Name: touched.Resource})
		if err != nil { // the version may no longer be served
			resource, err = p.Kinds.Find(kinds.Name{Group: touched.Group, Name: touched.Resource})
		}
		if reasons.Of(err) == reasons.UnknownKind {
			continue
		} else if err != nil {
			return nil, err
		}
		found, err := p.stepsIn(ctx, resource, func(*unstructured.Unstructured) *inject.Projection { return nil })
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		steps = append(steps, found...)
	}
	return steps, nil
}

// stepsIn returns a step for each workload that is chosen or is bound, with an error where the author may not change it.
// It lists live, since the ledgers are annotations, which the cache drops.
func (p *pass) stepsIn(ctx context.Context, resource meta.Resource, choose func(*unstructured.Unstructured) *inject.Projection) (steps []step, err error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(kinds.GVK(resource))
	p.needs.add(p.binding, resource, "")
	err = p.follow(resource, p.Direct.List(ctx, &list, client.InNamespace(p.binding.GetNamespace())))
	if apierrors.IsForbidden(err) && kinds.Plural(resource).String() == "jobs.batch" { // a right would not help
		return nil, reasons.InvalidSpec.Errorf("A Job's pods cannot be changed once it exists. Bind a CronJob instead.")
	} else if err != nil {
		return nil, err
	}
	// Whoever may delete a binding may have it taken out.
	mayAll := p.binding.GetDeletionTimestamp() != nil || p.rights.Check(ctx, resource, "", "patch", "update") == nil
	for i := range list.Items {
		s := step{workload: &list.Items[i], projection: choose(&list.Items[i])}
		// A Deployment copies its ledger to its ReplicaSets, and would replace any that were changed.
		if owner := metav1.GetControllerOf(s.workload); owner != nil && owner.Kind == "Deployment" || s.workload.GetDeletionTimestamp() != nil {
			continue
		} else if s.projection == nil && !inject.Bound(s.workload, p.id) {
			continue
		} else if !mayAll {
			s.err = p.rights.Check(ctx, resource, s.workload.GetName(), "patch", "update")
		}
		steps = append(steps, s)
	}
	return steps, nil
}

// carryOut takes every step that it can, and returns the names of the workloads that are then bound.
func (p *pass) carryOut(ctx context.Context, steps []step) (bound []string, err error) {
	var group errgroup.Group
	group.SetLimit(writers)
	for i := range steps {
		if s := &steps[i]; s.err == nil {
			group.Go(func() error { s.err = p.take(ctx, s); return nil })
		}
	}
	_ = group.Wait() // each step has its own error
	failed := 0
	for _, s := range steps {
		if s.err != nil {
			failed, err = failed+1, cmp.Or(err, fmt.Errorf("%s %s: %w", s.workload.GetKind(), s.workload.GetName(), s.err))
		} else if s.projection != nil {
			bound = append(bound, s.workload.GetName())
		}
	}
	if failed > 1 {
		err = fmt.Errorf("%w (and %d more)", err, failed-1)
	}
	return bound, err
}

// take is strict, so that a field which the kind's schema lacks fails the write, and is not just dropped.
func (p *pass) take(ctx context.Context, s *step) error {
	return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		next, err := inject.Bind(s.workload, p.id, s.projection)
		if err != nil || equality.Semantic.DeepEqual(next, s.workload) {
			return err
		}
		if err = p.Direct.Update(ctx, next, client.FieldValidation(metav1.FieldValidationStrict)); apierrors.IsConflict(err) {
			return cmp.Or(p.Direct.Get(ctx, client.ObjectKeyFromObject(s.workload), s.workload), err)
		}
		return err
	}))
}

// release unbinds everything. The Secret goes with its owner.
func (p *pass) release(ctx context.Context) error {
	steps, err := p.formerly(ctx, meta.Resource{})
	if err == nil {
		_, err = p.carryOut(ctx, steps)
	}
	return err
}
