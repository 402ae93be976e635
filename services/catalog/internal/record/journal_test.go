package record

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/stocktake-k8s/stocktake/internal/journal"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/history"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage/sqlite"
)

// controller-runtime's fake client stands in for the API server.
func TestTheWatcherIsAskedToStartAgainOnlyIfTheJournalCannotBeFollowed(t *testing.T) {
	first := journal.Confirmation{Session: 20, Sequence: 1}
	for name, tc := range map[string]struct {
		lease    journal.Confirmation
		renewals int
		want     string
	}{
		"all is well":                       {lease: first, renewals: 9},
		"a batch has been deleted":          {lease: journal.Confirmation{Session: 20, Sequence: 2}, renewals: 1, want: "20"},
		"a stale leader renews the Lease":   {lease: journal.Confirmation{Session: 10, Sequence: 5}, renewals: 2},
		"the leader has an earlier session": {lease: journal.Confirmation{Session: 10, Sequence: 5}, renewals: 9, want: "20"},
	} {
		t.Run(name, func(t *testing.T) {
			ctx := t.Context()
			db := testenv.Must(sqlite.Open(ctx, t.TempDir()))(t)
			defer db.Close()
			segment := &corev1.ConfigMap{BinaryData: map[string][]byte{first.Key(): journal.Encode(&first)}}
			segment.Namespace, segment.Name, segment.Labels = "stocktake", journal.SegmentName(0), journal.SegmentLabels()
			lease := journal.NewLease("stocktake", first)
			api := fake.NewClientBuilder().WithObjects(segment, lease).Build()
			loaded := testenv.Must(history.Load(ctx, db))(t)
			reader := JournalReader{History: loaded, Cache: api, Client: api, Namespace: "stocktake"}

			for i := range tc.renewals {
				tc.lease.Through = time.Unix(int64(1000+i), 0)
				testenv.Check(t, api.Patch(ctx, journal.NewLease("stocktake", tc.lease), client.Merge))
				testenv.Check(t, reader.Sync(ctx))
			}
			testenv.Check(t, api.Get(ctx, client.ObjectKeyFromObject(lease), lease))
			if got := lease.Annotations[journal.RestartAnnotation]; got != tc.want {
				t.Errorf("the annotation is %q, want %q", got, tc.want)
			}
			if api.Get(ctx, client.ObjectKeyFromObject(segment), segment) == nil {
				t.Error("the ConfigMap has not been deleted")
			}
		})
	}
}
