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

// Each inject returns once its fault is over, and says what it chose.
var faults = []struct {
	name   string
	inject func(*world) string
}{
	{"kill", kill("watcher")},
	{"kill", kill("scheduler")},
	{"kill", kill("dispatcher")},
	{"kill", kill("aggregator")},
	{"pause past its lease", func(w *world) string {
		name := pick(w, rig.Names)
		leader := w.leader(name)
		testenv.Check(w.t, leader.Signal(syscall.SIGSTOP))
		w.stir()
		w.pause(6*time.Second, 8*time.Second)
		testenv.Check(w.t, leader.Signal(syscall.SIGCONT))
		return "the " + name
	}},
	{"restart NATS", func(w *world) string { testenv.Check(w.t, w.NATS.Backup()); return "and back it up" }},
	{"wipe NATS", func(w *world) string { testenv.Check(w.t, w.NATS.Wipe()); return "" }},
	{"roll NATS back", func(w *world) string {
		// With no watcher to correct it at once, the old state is there to be believed.
		w.Services["watcher"].Kill()
		w.Services["watcher/2"].Kill()
		testenv.Check(w.t, w.NATS.RollBack())
		time.Sleep(w.between(0, 8*time.Second))
		return "to the last backup"
	}},
	{"drop a NATS server", func(w *world) string {
		i := w.random.IntN(len(w.NATS))
		w.NATS[i].Stop()
		w.stir()
		w.pause(2*time.Second, 6*time.Second)
		testenv.Check(w.t, w.NATS.Resume())
		return fmt.Sprint("number ", i)
	}},
	{"cut the API server off", func(w *world) string {
		how := pick(w, []string{"by refusal", "by silence"})
		mend := map[string]func() func(){"by refusal": w.Proxy.Cut, "by silence": w.Proxy.Stall}[how]()
		w.stir()
		w.pause(time.Second, 6*time.Second)
		mend()
		return how
	}},
	{"delete a Job", func(w *world) string {
		jobs := w.JobsOf(w.t, pick(w, w.scans))
		choice := w.random.Float64()
		if len(jobs) == 0 {
			return "(there was none)"
		}
		job := jobs[int(choice*float64(len(jobs)))]
		for _, other := range jobs { // one that is running has more to lose
			if !harness.Finished(&other) {
				job = other
			}
		}
		work := testenv.Must(task.Decode(job.Spec.Template.Annotations[task.Annotation]))(w.t)
		w.referee.excuse(work.Image.Refs[0], work.Run)
		w.Remove(w.t, &job)
		return job.Name
	}},
	{"delete an ImageScan", func(w *world) string {
		scan := pick(w, w.scans)
		testenv.Check(w.t, w.Get(w.t.Context(), client.ObjectKeyFromObject(scan), scan))
		records := w.ImageScans(w.t, scan)
		record := records[int(w.random.Float64()*float64(len(records)))]
		w.referee.excuse(record.Spec.Refs[0], scan.Status.Run.Number+1) // a run may start meanwhile
		w.Remove(w.t, &record)
		return record.Spec.Refs[0]
	}},
}

func kill(name string) func(*world) string {
	return func(w *world) string {
		w.leader(name).Kill()
		return "the " + name
	}
}

// leader returns either replica if neither leads.
func (w *world) leader(name string) *rig.Service {
	w.revive()
	if standby := w.Services[name+"/2"]; standby.Metric("leader_election_master_status") == 1 {
		return standby
	}
	return w.Services[name]
}

func pick[T any](w *world, choices []T) T { return choices[w.random.IntN(len(choices))] }
