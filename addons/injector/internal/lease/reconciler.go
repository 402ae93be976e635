// Package lease is the controller that renews each recorded Vault lease while its pod is active and its role allows the
// pod, and revokes the lease afterwards.
package lease

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/podstate"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/vault"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// Reconciler reconciles the lease records of one owner at a time. An owner is the UID of a pod or, in legacy mode, the
// ID of an admission request.
type Reconciler struct {
	Vault *vault.Client
	// ResyncInterval is how often every owner is enqueued.
	ResyncInterval time.Duration
	// GracePeriod is how long a record may lack its lease or its pod before it is revoked.
	GracePeriod time.Duration

	cache     client.Reader
	apiReader client.Reader
	recorder  events.EventRecorder
	// recordsByOwner maps each owner to its trackedRecords. Only the reconcile of an owner uses that owner's records.
	recordsByOwner sync.Map
}

// trackedRecords is keyed by the name of the record.
type trackedRecords map[string]*trackedRecord

// trackedRecord adds in-memory state to a lease record. Losing that state when the leader changes is harmless.
type trackedRecord struct {
	*vault.LeaseRecord
	// role is empty until it has been read from the record's token.
	role         string
	firstSeen    time.Time
	renewAt      time.Time
	warnedMaxTTL bool
}

// Reconcile implements reconcile.TypedReconciler.
func (r *Reconciler) Reconcile(ctx context.Context, owner string) (reconcile.Result, error) {
	records, loadErr := r.loadRecords(ctx, owner)

	var wakeup app.Wakeup
	errs := []error{loadErr}
	for _, record := range records {
		requeueAt, err := r.reconcileRecord(ctx, record)
		wakeup.At(requeueAt)
		errs = append(errs, err)
	}
	return app.Result(wakeup.After(time.Now()), errors.Join(errs...))
}

// loadRecords returns an owner's records. It reads only the records that are new or have no lease yet, because no
// other process changes a record that has a lease.
//
// If some records cannot be read, it returns the others along with the error. Any node can add a record, so a
// malformed one must not let the owner's leases expire.
func (r *Reconciler) loadRecords(ctx context.Context, owner string) (trackedRecords, error) {
	names, err := r.Vault.ListRecords(ctx, owner)
	if err != nil {
		return nil, err
	}
	stored, _ := r.recordsByOwner.Load(owner)
	previous, _ := stored.(trackedRecords)

	records := trackedRecords{}
	var errs []error
	for _, name := range names {
		record := previous[name]
		if record == nil {
			record = &trackedRecord{firstSeen: time.Now()}
		}
		if record.LeaseRecord == nil || record.Lease == nil {
			record.LeaseRecord, err = r.Vault.LoadRecord(ctx, vault.RecordKey{Owner: owner, Name: name})
			errs = append(errs, err)
		}
		if record.LeaseRecord != nil {
			records[name] = record
		}
	}

	if len(records) == 0 {
		r.recordsByOwner.Delete(owner)
	} else {
		r.recordsByOwner.Store(owner, records)
	}
	return records, errors.Join(errs...)
}

// reconcileRecord renews or revokes one lease, and returns when the record next needs to be reconciled.
func (r *Reconciler) reconcileRecord(ctx context.Context, record *trackedRecord) (time.Time, error) {
	if record.Lease != nil && record.Pod.UID == "" {
		if err := r.linkToPod(ctx, record); err != nil {
			return time.Time{}, err
		}
	}

	if record.Lease == nil || record.Pod.UID == "" {
		if deadline := record.firstSeen.Add(r.GracePeriod); time.Now().Before(deadline) {
			return deadline, nil
		}
		return r.revoke(ctx, record, "no pod received it")
	}

	pod, err := r.getPod(ctx, record.Pod)
	if err != nil {
		// The pod may still be running, so its lease must not expire.
		_, renewErr := r.renewIfAllowed(ctx, record, nil)
		return time.Time{}, errors.Join(err, renewErr)
	}
	if !podstate.IsActive(pod, record.Pod.UID) {
		return r.revoke(ctx, record, "its pod has finished or been deleted")
	}
	return r.renewIfAllowed(ctx, record, pod)
}

// renewIfAllowed revokes the lease only if Vault says that its role no longer allows the pod. If the role cannot be
// read, the lease is still renewed. pod is nil if the API server could not be read.
func (r *Reconciler) renewIfAllowed(ctx context.Context, record *trackedRecord, pod *corev1.Pod) (time.Time, error) {
	err := r.authorize(ctx, record, pod)
	if vault.IsDenied(err) {
		r.warn(pod, "CredentialRevoked", "The credential from %s is revoked, because %v.", record.Path, err)
		return r.revoke(ctx, record, err.Error())
	}

	renewAt, renewErr := r.renew(ctx, record, pod)
	return renewAt, errors.Join(err, renewErr)
}

func (r *Reconciler) authorize(ctx context.Context, record *trackedRecord, pod *corev1.Pod) error {
	if record.role == "" {
		role, err := r.Vault.RoleOf(ctx, record.LeaseRecord)
		if errors.Is(err, vault.ErrExpired) {
			return nil // The renewal reports this.
		}
		if err != nil {
			return err
		}
		record.role = role
	}

	if pod != nil {
		return r.Vault.Authorize(ctx, record.role, podstate.RecheckSubject(pod))
	}
	subject := vault.Subject{
		Namespace:        record.Pod.Namespace,
		ServiceAccount:   record.Pod.ServiceAccount,
		AddressesPending: true,
	}
	return r.Vault.Authorize(ctx, record.role, subject)
}

// renew renews the lease if that is due, and returns the time of the next renewal. If pod is nil, it emits no Events.
func (r *Reconciler) renew(ctx context.Context, record *trackedRecord, pod *corev1.Pod) (time.Time, error) {
	now := time.Now()
	if now.Before(record.renewAt) {
		return record.renewAt, nil
	}

	ttl, err := r.Vault.Renew(ctx, record.LeaseRecord)
	if errors.Is(err, vault.ErrExpired) {
		r.warn(pod, "CredentialExpired", "The credential from %s has expired or been revoked. "+
			"A container that restarts gets a new one, except in legacy mode.", record.Path)
		return r.revoke(ctx, record, "it has expired")
	}
	countAttempt(renewals, err)
	if err != nil {
		r.warn(pod, "CredentialNotRenewed", "The credential from %s was not renewed: %v", record.Path, err)
		return time.Time{}, err
	}

	if isCappedByMaxTTL(record.Lease, ttl.Lease) && !record.warnedMaxTTL {
		record.warnedMaxTTL = true
		r.warn(pod, "CredentialExpiring", "The credential from %s reaches its max_ttl at %s. Replace the pod before then.",
			record.Path, now.Add(ttl.Lease).UTC().Format(time.RFC3339))
	}

	record.renewAt = now.Add(renewalDelay(ttl))
	return record.renewAt, nil
}

// isCappedByMaxTTL reports whether a renewal granted less than the lease's original duration. It allows one second
// for rounding.
func isCappedByMaxTTL(lease *vault.Lease, granted time.Duration) bool {
	return lease.Renewable && granted < time.Duration(lease.Seconds-1)*time.Second
}

// renewalDelay is a third of the shorter TTL, and at least one second.
func renewalDelay(ttl vault.TTL) time.Duration {
	return max(min(ttl.Lease, ttl.Token)/3, time.Second)
}

// revoke returns the current time, to request another reconcile that drops the deleted record from memory.
func (r *Reconciler) revoke(ctx context.Context, record *trackedRecord, cause string) (time.Time, error) {
	err := r.Vault.Revoke(ctx, record.LeaseRecord)
	countAttempt(revocations, err)
	if err == nil {
		log.FromContext(ctx).Info("Revoked a credential",
			"pod", record.Pod.Namespace+"/"+record.Pod.Name, "path", record.Path, "because", cause)
	}
	return time.Now(), err
}

func (r *Reconciler) warn(pod *corev1.Pod, reason, format string, args ...any) {
	if pod != nil {
		r.recorder.Eventf(pod, nil, corev1.EventTypeWarning, reason, "Renew", format, args...)
	}
}
