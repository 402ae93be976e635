// Package record keeps the history up to date.
//
// It applies the watcher's journal (journal.go), links each period to the SBOM in its ImageScan, and adds those SBOMs
// to the archive (sboms.go). It also applies the retention (setup.go).
package record

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/journal"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/history"
)

// maxChangesPerWrite bounds the memory of catching up.
const maxChangesPerWrite = 10_000

// maxIgnoredRenewals is more than a stale leader makes before it exits.
const maxIgnoredRenewals = 3

// JournalReader applies the journal to the history. It is not safe for concurrent use.
type JournalReader struct {
	History *history.Store
	// Cache provides the Lease. Client must not use a cache.
	Cache     client.Reader
	Client    client.Client
	Namespace string

	// isDrained is true if the last read left no ConfigMap behind.
	isDrained bool
	// lastIgnored is the Lease's last confirmation if that is from an earlier session than the history's, and ignored
	// counts those in a row.
	lastIgnored journal.Confirmation
	ignored     int
}

// Sync reads the ConfigMaps if the Lease says that there is something new.
func (r *JournalReader) Sync(ctx context.Context) error {
	var lease coordinationv1.Lease
	err := r.Cache.Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: journal.LeaseName}, &lease)
	if client.IgnoreNotFound(err) != nil {
		return err
	}

	confirmed := journal.ConfirmationOf(&lease)
	if !r.isDrained || r.History.Snapshot().Lacks(confirmed) {
		if err := r.drain(ctx); err != nil {
			return err
		}
	}
	if err := r.History.Confirm(ctx, confirmed); err != nil {
		return err
	}
	if r.isLeaderIgnored(confirmed) {
		if err := r.History.EndSession(ctx); err != nil {
			return err
		}
	}
	return r.requestRestart(ctx, &lease)
}

// isLeaderIgnored reports whether a watcher goes on renewing the Lease although another has had a later session, as one
// with a fast clock can.
func (r *JournalReader) isLeaderIgnored(confirmed journal.Confirmation) bool {
	switch {
	case confirmed.Session >= r.History.Snapshot().Session():
		r.ignored = 0
	case confirmed != r.lastIgnored:
		r.lastIgnored = confirmed
		r.ignored++
	}
	return r.ignored > maxIgnoredRenewals
}

func (r *JournalReader) drain(ctx context.Context) error {
	r.isDrained = false
	var segments corev1.ConfigMapList
	if err := r.Client.List(ctx, &segments, client.InNamespace(r.Namespace), client.HasLabels{journal.Label}); err != nil {
		return err
	}
	if err := r.apply(ctx, segments.Items); err != nil {
		return err
	}

	r.isDrained = true
	for i := range segments.Items {
		segment := &segments.Items[i]
		err := r.Client.Delete(ctx, segment, client.Preconditions{ResourceVersion: &segment.ResourceVersion})
		// After a conflict, it has a new batch. One that is forbidden is not the watcher's.
		r.isDrained = r.isDrained && (err == nil || apierrors.IsNotFound(err) || apierrors.IsForbidden(err))
	}
	return nil
}

func (r *JournalReader) apply(ctx context.Context, segments []corev1.ConfigMap) error {
	type encoded struct {
		journal.Confirmation
		data []byte
	}
	var all []encoded
	for i := range segments {
		for key, data := range segments[i].BinaryData {
			if id := journal.ParseKey(key); r.History.Snapshot().Lacks(id) {
				all = append(all, encoded{Confirmation: id, data: data})
			}
		}
	}
	slices.SortFunc(all, func(a, b encoded) int { return history.CompareBatches(a.Confirmation, b.Confirmation) })

	var batches []*journal.Batch
	changes := 0
	for _, next := range all {
		batch := &journal.Batch{}
		if err := journal.Decode(next.data, batch); err != nil {
			log.FromContext(ctx).Info("Skipping a damaged part of the journal", "key", next.Key(), "cause", err.Error())
			continue
		}
		batches, changes = append(batches, batch), changes+len(batch.Runs)+len(batch.Coverage)
		if changes >= maxChangesPerWrite {
			if err := r.History.Apply(ctx, batches); err != nil {
				return err
			}
			batches, changes = nil, 0
		}
	}
	return r.History.Apply(ctx, batches)
}

// requestRestart asks the watcher to report all that runs again, if the history lacks a part of its session.
func (r *JournalReader) requestRestart(ctx context.Context, lease *coordinationv1.Lease) error {
	session := r.History.Snapshot().IncompleteSession()
	text := strconv.FormatInt(session, 10)
	if session == 0 || lease.Name == "" || lease.Annotations[journal.RestartAnnotation] == text {
		return nil
	}

	log.FromContext(ctx).Info("The history has a gap, because a part of the watcher's journal is missing")
	annotated := lease.DeepCopy()
	metav1.SetMetaDataAnnotation(&annotated.ObjectMeta, journal.RestartAnnotation, text)
	if err := r.Client.Patch(ctx, annotated, client.MergeFrom(lease)); err != nil {
		return fmt.Errorf("annotating the Lease %s: %w", journal.LeaseName, err)
	}
	return nil
}
