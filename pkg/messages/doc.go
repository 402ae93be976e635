// Package messages defines what Stocktake sends over NATS. It imports only the standard library.
//
// The public events (ScanEvent and ImageEvent) are for other programs. Their names and fields keep
// their meaning from release to release, and new ones may be added.
//
// The state messages (Scan, Image, Slice, Fire, Job, Dispatch and Heartbeat) join Stocktake's own services, and may
// change in any release. Each carries the whole state of one thing on a subject of its own, so the
// latest wins and a lost one is repaired by sending it again.
package messages
