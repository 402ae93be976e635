// Package messages defines what Stocktake sends over NATS. It imports only the standard library.
//
// The state messages (Scan, Image, Fire, Job and Dispatch) join Stocktake's own services, and may
// change in any release. Each carries the whole state of one thing on a subject of its own, so the
// latest wins and a lost one is repaired by sending it again.
package messages
