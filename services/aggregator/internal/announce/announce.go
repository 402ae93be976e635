// Package announce says which public events report a write. It does no I/O and reads no clock.
package announce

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
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/services/aggregator/internal/record"
)

// Announcer makes the events of one scan. No id depends on Now, so a repeated write repeats its events.
type Announcer struct {
	Cluster string
	// Scan is as it was before the write.
	Scan *kusari.NamespaceScan
	Now  time.Time
}

// Run returns the events of a change of status.
func (a Announcer) Run(after *kusari.NamespaceScanStatus) (events []bus.Event) {
	before := &a.Scan.Status
	was, is := ptr.Deref(before.Run, kusari.Run{}), ptr.Deref(after.Run, kusari.Run{})
	switch open := before.Run != nil && was.FinishedAt == nil; {
	case open && is.Number != was.Number:
		events = append(events, a.completed(was, before.Images, true))
	case open && is.FinishedAt != nil:
		events = append(events, a.completed(is, after.Images, false))
	}
	if is.Number != was.Number {
		events = append(events, event(a, messages.ScanStarted, messages.ScanData{Origin: a.origin(is.Number), Cause: is.Cause}, is.Number, is.Cause))
	}
	return events
}

func (a Announcer) completed(run kusari.Run, counts *kusari.ImageCounts, superseded bool) bus.Event {
	data := messages.ScanData{
		Origin: a.origin(run.Number), Cause: run.Cause, Result: messages.ResultSucceeded, Superseded: superseded,
		Images: new(messages.Counts(ptr.Deref(counts, kusari.ImageCounts{}))),
	}
	if superseded || data.Images.Failed > 0 {
		data.Result = messages.ResultFailed
	}
	return event(a, messages.ScanCompleted, data, run.Number)
}

// Image returns the events of a change of an ImageScan.
func (a Announcer) Image(change record.Change) (events []bus.Event) {
	subject := cmp.Or(change.After, change.Before)
	spec, status := subject.Spec, subject.Status
	data := messages.ImageData{
		Origin: a.origin(a.Scan.Status.Run.Number), ImageScan: subject.Name, Refs: spec.Refs, Digest: spec.Digest, Platform: spec.Platform, Namespaces: spec.Namespaces,
	}
	if sbom := status.SBOM; sbom != nil {
		data.Digest, data.Platform = progress.DigestOf(statemsg.ImageFromSpec(&subject.Spec), sbom), sbom.Platform
		data.Location, data.Format, data.Checksum, data.PackageCount = sbom.Location, sbom.Format, sbom.Checksum, sbom.PackageCount
	}
	left := data
	for _, workload := range spec.Workloads {
		data.Workloads = append(data.Workloads, messages.Workload{Namespace: workload.Namespace, Kind: workload.Kind, Name: workload.Name})
	}

	// An image can enter and leave many times. The record's version, or its first pod, tells them apart.
	var version string
	if change.Before != nil {
		version = fmt.Sprint(change.Before.UID, change.Before.Generation)
	} else if change.Image != nil {
		version = fmt.Sprint(change.Image.Since.Unix())
	}
	if change.Entered() {
		events = append(events, event(a, messages.ImageEntered, data, spec.Key, version))
	}
	data.Run = cmp.Or(status.Run, data.Run)
	if change.Scanned() {
		events = append(events, event(a, messages.ImageScanned, data, spec.Key, status.Run, status.Attempts, data.Checksum))
	} else if change.Failed() {
		data.Reason, data.Message = string(status.Reason), status.Message
		events = append(events, event(a, messages.ImageFailed, data, spec.Key, status.Run, status.Attempts+status.Deferrals))
	}
	if change.Left() {
		events = append(events, event(a, messages.ImageLeft, left, spec.Key, version))
	}
	return events
}

func (a Announcer) origin(run int64) messages.Origin {
	return messages.Origin{Cluster: a.Cluster, Run: run, Scan: messages.ScanRef{Namespace: a.Scan.Namespace, Name: a.Scan.Name, UID: string(a.Scan.UID)}}
}

// event derives an id from the scan, the type, and the facts that tell this event from others of both.
func event[Data any](a Announcer, kind messages.EventType, data Data, facts ...any) bus.Event {
	scan, said := a.origin(0).Scan, fmt.Sprintln(facts...)
	id := names.Hash(scan.UID, string(kind)) + names.Hash(scan.UID, string(kind), said)
	return bus.Event{Type: kind, Scan: scan, ID: id, Body: messages.Event[Data]{
		SpecVersion: "1.0", ID: id, Source: "/stocktake/" + a.Cluster, Type: kind, Subject: scan.Namespace + "/" + scan.Name,
		Time: a.Now.UTC().Truncate(time.Millisecond), DataContentType: "application/json", Data: data,
	}}
}
