// Package messages defines the public events that Stocktake publishes on NATS: ScanEvent, ImageEvent
// and VulnerabilityEvent. Their names and fields keep their meaning from release to release, and new
// ones may be added. The package imports only the standard library.
package messages
