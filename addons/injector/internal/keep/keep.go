// Package keep renews each recorded lease while its pod lives, and then revokes it.
package keep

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

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/podlife"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/vault"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// Keeper reconciles the records of one owner at a time.
type Keeper struct {
	Vault *vault.Client
	// Sweep is how often every record is looked at. Grace is how long one may lack its lease or its pod.
	Sweep, Grace time.Duration

	cache, live client.Reader
	recorder    events.EventRecorder
	// known maps an owner to its records by name. Only the reconcile of that owner uses them.
	known sync.Map
}

// tracked is a record, and what is lost of it without harm when the leader changes.
type tracked struct {
	*vault.Record
	seen, renewAt time.Time
	warned        bool
}

// Reconcile implements reconcile.TypedReconciler.
func (k *Keeper) Reconcile(ctx context.Context, owner string) (reconcile.Result, error) {
	records, err := k.load(ctx, owner)
	var wake app.Wakeup
	for _, record := range records {
		next, failed := k.tend(ctx, record)
		err = errors.Join(err, failed)
		wake.At(next)
	}
	return app.Result(wake.After(time.Now()), err)
}

// load reads only the records that are new or unfinished, since nobody else changes the others.
func (k *Keeper) load(ctx context.Context, owner string) (map[string]*tracked, error) {
	names, err := k.Vault.List(ctx, owner)
	if err != nil {
		return nil, err
	}
	stored, _ := k.known.Load(owner)
	before, _ := stored.(map[string]*tracked)
	records := map[string]*tracked{}
	for _, name := range names {
		record := before[name]
		if record == nil {
			record = &tracked{seen: time.Now()}
		}
		if record.Record == nil || record.Lease == nil {
			if record.Record, err = k.Vault.Load(ctx, vault.Key{Owner: owner, Name: name}); err != nil {
				return nil, err
			}
		}
		if record.Record != nil {
			records[name] = record
		}
	}
	if k.known.Store(owner, records); len(records) == 0 {
		k.known.Delete(owner)
	}
	return records, nil
}

// tend returns when it next has to be called for the record.
func (k *Keeper) tend(ctx context.Context, record *tracked) (time.Time, error) {
	if record.Lease != nil && record.Pod.UID == "" {
		if err := k.adopt(ctx, record); err != nil {
			return time.Time{}, err
		}
	}
	if record.Lease == nil || record.Pod.UID == "" {
		if end := record.seen.Add(k.Grace); time.Now().Before(end) {
			return end, nil
		}
		return k.revoke(ctx, record, "it was never handed to a pod")
	}
	switch pod, err := k.podOf(ctx, record.Pod); {
	case err != nil: // a pod that cannot be seen may well run
		_, failed := k.renew(ctx, record, nil)
		return time.Time{}, errors.Join(err, failed)
	case !podlife.Lives(pod, record.Pod.UID):
		return k.revoke(ctx, record, "its pod has finished or gone")
	default:
		return k.renew(ctx, record, pod)
	}
}

func (k *Keeper) renew(ctx context.Context, record *tracked, pod *corev1.Pod) (time.Time, error) {
	now := time.Now()
	if now.Before(record.renewAt) {
		return record.renewAt, nil
	}
	life, err := k.Vault.Renew(ctx, record.Record)
	if errors.Is(err, vault.ErrGone) {
		k.warn(pod, "CredentialExpired", "The credential from %s has expired or been revoked. A container that restarts gets a new one, except in legacy mode.", record.Path)
		return k.revoke(ctx, record, "it has expired")
	} else if count(renewals, err); err != nil {
		k.warn(pod, "CredentialNotRenewed", "The credential from %s was not renewed: %v", record.Path, err)
		return time.Time{}, err
	}
	if capped := record.Lease.Renewable && life.Lease < time.Duration(record.Lease.Seconds-1)*time.Second; capped && !record.warned {
		record.warned = true
		k.warn(pod, "CredentialExpiring", "The credential from %s reaches its max_ttl at %s. Replace the pod before then.", record.Path, now.Add(life.Lease).UTC().Format(time.RFC3339))
	}
	record.renewAt = now.Add(max(min(life.Lease, life.Token)/3, time.Second))
	return record.renewAt, nil
}

// revoke asks for another pass, which finds that the record has gone and forgets it.
func (k *Keeper) revoke(ctx context.Context, record *tracked, why string) (time.Time, error) {
	err := k.Vault.Revoke(ctx, record.Record)
	if count(revocations, err); err == nil {
		log.FromContext(ctx).Info("Revoked a credential", "pod", record.Pod.Namespace+"/"+record.Pod.Name, "path", record.Path, "because", why)
	}
	return time.Now(), err
}

func (k *Keeper) warn(pod *corev1.Pod, reason, format string, args ...any) {
	if pod != nil {
		k.recorder.Eventf(pod, nil, corev1.EventTypeWarning, reason, "Renew", format, args...)
	}
}
