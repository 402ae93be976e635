package chaos

import (
	"fmt"
	"syscall"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

type fault struct {
	name string
	// inject returns when the fault is over. Its result follows the name in the log, and says what was affected.
	inject func(*scenario) string
}

// faults lists every kind of fault. Reordering it changes the sequence that a seed produces.
var faults = []fault{
	{name: "kill", inject: killLeaderOf("watcher")},
	{name: "kill", inject: killLeaderOf("scheduler")},
	{name: "kill", inject: killLeaderOf("dispatcher")},
	{name: "kill", inject: killLeaderOf("aggregator")},
	{name: "freeze", inject: freezeLeader},
	{name: "restart NATS", inject: restartNATS},
	{name: "wipe NATS", inject: wipeNATS},
	{name: "roll NATS back", inject: rollBackNATS},
	{name: "stop a NATS server", inject: stopOneNATSServer},
	{name: "disconnect the API server", inject: disconnectAPIServer},
	{name: "delete a Job", inject: deleteJob},
	{name: "delete an ImageScan", inject: deleteImageScan},
	{name: "kill", inject: killCatalog},
}

func killLeaderOf(service string) func(*scenario) string {
	return func(s *scenario) string {
		s.leader(service).Kill()
		return "the " + service
	}
}

// killCatalog lets Jobs on both kinds of output run into the outage.
func killCatalog(s *scenario) string {
	for _, scan := range s.scans {
		s.Rescan(s.t, scan)
	}
	s.runFor(0, 2*jobDuration)
	s.catalog.Kill()
	s.runFor(time.Second, 4*time.Second)
	testenv.Check(s.t, s.catalog.Start())
	return "the catalog"
}

// freezeLeader suspends a leader for longer than its Lease, so that it resumes as a stale leader.
func freezeLeader(s *scenario) string {
	service := pick(s.random, rig.Names)
	leader := s.leader(service)

	testenv.Check(s.t, leader.Signal(syscall.SIGSTOP))
	s.churn()
	s.runFor(6*time.Second, 8*time.Second)
	testenv.Check(s.t, leader.Signal(syscall.SIGCONT))
	return "the " + service + " until its Lease expires"
}

// restartNATS takes a backup, which restarts every NATS server.
func restartNATS(s *scenario) string {
	testenv.Check(s.t, s.NATS.Backup())
	return "and back it up"
}

func wipeNATS(s *scenario) string {
	testenv.Check(s.t, s.NATS.Wipe())
	return ""
}

// rollBackNATS restores the last backup. It kills both watchers first and leaves them down for a while. Otherwise
// a watcher would republish at once, and the other services would never read the stale messages.
func rollBackNATS(s *scenario) string {
	s.Services["watcher"].Kill()
	s.Services["watcher/2"].Kill()
	testenv.Check(s.t, s.NATS.RollBack())
	time.Sleep(s.randomDuration(0, 8*time.Second))
	return "to the last backup"
}

func stopOneNATSServer(s *scenario) string {
	index := s.random.IntN(len(s.NATS))

	s.NATS[index].Stop()
	s.churn()
	s.runFor(2*time.Second, 6*time.Second)
	testenv.Check(s.t, s.NATS.Resume())
	return fmt.Sprint("number ", index)
}

func disconnectAPIServer(s *scenario) string {
	type outage struct {
		description string
		start       func() (end func())
	}
	chosen := pick(s.random, []outage{
		{description: "by closing connections", start: s.Proxy.Cut},
		{description: "by stalling connections", start: s.Proxy.Stall},
	})

	end := chosen.start()
	s.churn()
	s.runFor(time.Second, 6*time.Second)
	end()
	return chosen.description
}

// deleteJob prefers a running Job, because deleting one loses work in progress.
func deleteJob(s *scenario) string {
	jobs := s.JobsOf(s.t, pick(s.random, s.scans))
	// The number of Jobs depends on timing, so exactly one number is drawn however many there are.
	position := s.random.Float64()
	if len(jobs) == 0 {
		return "(there was none)"
	}

	job := elementAt(jobs, position)
	for _, candidate := range jobs {
		if !harness.Finished(&candidate) {
			job = candidate
		}
	}

	jobTask := testenv.Must(task.Decode(job.Spec.Template.Annotations[task.Annotation]))(s.t)
	s.checker.allowExtraJob(jobTask.Image.Refs[0], jobTask.Run)
	s.Remove(s.t, &job)
	return job.Name
}

func deleteImageScan(s *scenario) string {
	scan := pick(s.random, s.scans)
	testenv.Check(s.t, s.Get(s.t.Context(), client.ObjectKeyFromObject(scan), scan))
	imageScan := elementAt(s.ImageScans(s.t, scan), s.random.Float64())
	ref := imageScan.Spec.Refs[0]

	// The next run may start before the ImageScan is deleted.
	s.checker.allowExtraJob(ref, scan.Status.Run.Number+1)
	s.Remove(s.t, &imageScan)
	return ref
}

// leader returns the replica of a service that holds the Lease, or the first replica if neither does.
func (s *scenario) leader(service string) *rig.Service {
	s.restartExitedServices()
	second := s.Services[service+"/2"]
	if second.Metric("leader_election_master_status") == 1 {
		return second
	}
	return s.Services[service]
}

// elementAt returns the element at a relative position, which must be at least 0 and less than 1.
func elementAt[T any](items []T, position float64) T {
	return items[int(position*float64(len(items)))]
}
