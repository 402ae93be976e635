// Package events builds the public CloudEvents that report a write to an ImageScan or to a NamespaceScan's
// status. Package aggregate publishes them on NATS just before it makes the write, and package messages defines
// their format for subscribers. This package does no I/O and reads no clock.
package events

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/services/aggregator/internal/imagescan"
)

// Builder builds the events of one scan. No event ID depends on Now, so a retried write repeats the same IDs,
// and duplicates can be dropped.
type Builder struct {
	Cluster string
	// Scan is the NamespaceScan before the write.
	Scan *kusari.NamespaceScan
	Now  time.Time
}

// ForStatus returns the events for the runs that end or start when the scan's status is replaced by after.
func (b Builder) ForStatus(after *kusari.NamespaceScanStatus) (events []bus.Event) {
	before := &b.Scan.Status
	oldRun := ptr.Deref(before.Run, kusari.Run{})
	newRun := ptr.Deref(after.Run, kusari.Run{})
	wasRunning := before.Run != nil && oldRun.FinishedAt == nil
	runChanged := newRun.Number != oldRun.Number

	switch {
	case wasRunning && runChanged:
		events = append(events, b.scanCompleted(oldRun, before.Images, true))
	case wasRunning && newRun.FinishedAt != nil:
		events = append(events, b.scanCompleted(newRun, after.Images, false))
	}
	if runChanged {
		data := messages.ScanData{Origin: b.origin(newRun.Number), Cause: newRun.Cause}
		events = append(events, newEvent(b, messages.ScanStarted, data, newRun.Number, newRun.Cause))
	}
	return events
}

// scanCompleted reports the end of a run. A run is superseded if the next one starts before it has finished.
func (b Builder) scanCompleted(run kusari.Run, counts *kusari.ImageCounts, superseded bool) bus.Event {
	data := messages.ScanData{
		Origin:     b.origin(run.Number),
		Cause:      run.Cause,
		Result:     messages.ResultSucceeded,
		Superseded: superseded,
		Images:     new(messages.Counts(ptr.Deref(counts, kusari.ImageCounts{}))),
	}
	if superseded || data.Images.Failed > 0 {
		data.Result = messages.ResultFailed
	}
	return newEvent(b, messages.ScanCompleted, data, run.Number)
}

// ForImageScan returns the events for one write to an ImageScan.
func (b Builder) ForImageScan(change imagescan.Change) (events []bus.Event) {
	imageScan := cmp.Or(change.After, change.Before)
	key := imageScan.Spec.Key
	status := &imageScan.Status
	data := b.imageData(imageScan)
	version := scopeVersion(change)

	if change.Entered() {
		events = append(events, newEvent(b, messages.ImageEntered, data, key, version))
	}

	// A result may belong to an earlier run than the current one.
	result := data
	result.Run = cmp.Or(status.Run, data.Run)
	switch {
	case change.Scanned():
		event := newEvent(b, messages.ImageScanned, result, key, status.Run, status.Attempts, result.Checksum)
		events = append(events, event)
	case change.Failed():
		result.Reason = string(status.Reason)
		result.Message = status.Message
		event := newEvent(b, messages.ImageFailed, result, key, status.Run, status.Attempts+status.Deferrals)
		events = append(events, event)
	}

	if change.Left() {
		data.Workloads = nil
		events = append(events, newEvent(b, messages.ImageLeft, data, key, version))
	}
	return events
}

func (b Builder) imageData(imageScan *stocktake.ImageScan) messages.ImageData {
	spec := &imageScan.Spec
	data := messages.ImageData{
		Origin:     b.origin(b.Scan.Status.Run.Number),
		ImageScan:  imageScan.Name,
		Refs:       spec.Refs,
		Digest:     spec.Digest,
		Platform:   spec.Platform,
		Namespaces: spec.Namespaces,
	}
	for _, workload := range spec.Workloads {
		data.Workloads = append(data.Workloads, messages.Workload{
			Namespace: workload.Namespace,
			Kind:      workload.Kind,
			Name:      workload.Name,
		})
	}

	if sbom := imageScan.Status.SBOM; sbom != nil {
		data.Digest = progress.DigestOf(statemsg.ImageFromSpec(spec), sbom)
		data.Platform = sbom.Platform
		data.Location = sbom.Location
		data.Format = sbom.Format
		data.Checksum = sbom.Checksum
		data.PackageCount = sbom.PackageCount
	}
	return data
}

// scopeVersion tells apart the many times that an image can enter and leave the scope. It uses the version of
// the ImageScan or, if there is no ImageScan yet, the creation time of the image's first pod.
func scopeVersion(change imagescan.Change) string {
	switch {
	case change.Before != nil:
		return fmt.Sprint(change.Before.UID, change.Before.Generation)
	case change.Image != nil:
		return fmt.Sprint(change.Image.Since.Unix())
	default:
		return ""
	}
}

func (b Builder) scanRef() messages.ScanRef {
	return messages.ScanRef{Namespace: b.Scan.Namespace, Name: b.Scan.Name, UID: string(b.Scan.UID)}
}

func (b Builder) origin(run int64) messages.Origin {
	return messages.Origin{Cluster: b.Cluster, Run: run, Scan: b.scanRef()}
}

// newEvent derives the event's ID from the scan, the event type and idParts. The parts must tell the event apart
// from the scan's other events of that type.
func newEvent[Data any](b Builder, eventType messages.EventType, data Data, idParts ...any) bus.Event {
	scan := b.scanRef()
	id := names.Hash(scan.UID, string(eventType)) + names.Hash(scan.UID, string(eventType), fmt.Sprintln(idParts...))
	return bus.Event{
		Type: eventType,
		Scan: scan,
		ID:   id,
		Body: messages.Event[Data]{
			SpecVersion:     "1.0",
			ID:              id,
			Source:          "/stocktake/" + b.Cluster,
			Type:            eventType,
			Subject:         scan.Namespace + "/" + scan.Name,
			Time:            b.Now.UTC().Truncate(time.Millisecond),
			DataContentType: "application/json",
			Data:            data,
		},
	}
}
