package watch

import (
	"maps"
	"reflect"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/runtime/tracing"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/authz"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/scope"
)

// maxRequestedAtBytes is the longest value of the run-request annotation that is published without hashing.
const maxRequestedAtBytes = 256

// snapshot holds the messages that one reconcile publishes for a scan.
type snapshot struct {
	scan   *statemsg.Scan
	images map[string]*statemsg.Image
	slices map[string]*statemsg.WorkloadSlice
}

// newScanMessage returns a Scan message with the fields that come straight from the NamespaceScan.
func newScanMessage(scan *kusari.NamespaceScan) *statemsg.Scan {
	requestedAt := scan.Annotations[kusari.RequestedAtAnnotation]
	if len(requestedAt) > maxRequestedAtBytes {
		requestedAt = names.Hash(requestedAt)
	}
	return &statemsg.Scan{
		Namespace:   scan.Namespace,
		Name:        scan.Name,
		Generation:  scan.Generation,
		RequestedAt: requestedAt,
		Run:         progress.RunOf(&scan.Status),
	}
}

// fill adds what is published only for a scan that has no problem.
func (s *snapshot) fill(decision authz.Decision, resolved *scope.Scope, warnings []condition.Problem) {
	s.images = resolved.Images
	s.slices, s.scan.Slices = resolved.Slices()
	s.scan.Unresolved = resolved.Unresolved
	s.scan.UnresolvedSince = resolved.UnresolvedSince
	s.scan.Warnings = warnings
	s.scan.Spec = scanspec.Encode(decision.Spec)
	s.scan.Grants = decision.Grants
}

// setRevision sets the image-set checksum and the revision. If nothing has changed, the previous revision is
// kept, so that nothing needs publishing. Otherwise the new revision is higher than every known one.
func (s *snapshot) setRevision(previous *statemsg.Scan, statusRevision int64, now time.Time) {
	scan := s.scan
	scan.Images = statemsg.ChecksumImages(maps.Values(s.images))

	unchanged := scan.Images == previous.Images &&
		scan.Unresolved == previous.Unresolved &&
		maps.Equal(scan.Slices, previous.Slices) &&
		reflect.DeepEqual(scan.Problem, previous.Problem) &&
		reflect.DeepEqual(scan.Grants, previous.Grants)
	if unchanged && previous.Revision >= statusRevision {
		scan.Revision = previous.Revision
		return
	}
	scan.Revision = max(now.UnixMilli(), previous.Revision+1, statusRevision+1)
}

// startTraces emits the root span of each image that is new, or that is in scope when a new run starts.
func (s *snapshot) startTraces(uid types.UID, previous snapshot, now time.Time) {
	run := s.scan.Run.Number
	if run == 0 || !tracing.Enabled() {
		return
	}

	newRun := previous.scan.Run.Number != run
	for key, image := range s.images {
		if previous.images[key] == nil || (newRun && image.InScope()) {
			tracing.Trace{Scan: uid, Run: run, Key: key}.Root("discover", now,
				attribute.String("stocktake.scan", s.scan.Namespace+"/"+s.scan.Name),
				attribute.String("container.image.name", image.Refs[0]),
			)
		}
	}
}
