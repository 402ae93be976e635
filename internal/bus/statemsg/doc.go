// Package statemsg defines the messages on the state stream, which connects Stocktake's services. In this
// package and its users, "scan" means a NamespaceScan, and a "run" is one round of scanning all its images.
//
// An image gets from its pod to an ImageScan in four steps:
//
//  1. The watcher reads pods and workloads. It publishes a Scan for each NamespaceScan, an Image for each
//     image in scope, and WorkloadSlices for the workloads that no Image lists.
//  2. The scheduler reads the Scan, and publishes a RunRequest. The aggregator starts that run by writing it
//     to the NamespaceScan's status, and the watcher then publishes the run in the Scan.
//  3. The dispatcher creates a Kubernetes Job for each Image that the run has yet to scan. It publishes a Job
//     message with the result, or a DispatchStatus if it cannot start any Job.
//  4. The aggregator writes each Image to the spec of an ImageScan, and each Job's result to its status.
//
// Each message holds the whole state of one thing, and has a subject to itself. The latest message on a
// subject wins, so a producer repairs a lost message by sending it again.
package statemsg
