package scope

import (
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/services/watcher/internal/informers"
)

func TestAnImageThatLeftIsKeptForTheGracePeriod(t *testing.T) {
	running := fakeCluster{pod(app, appAtA)}
	gone := []image{{Refs: refs(app), Digest: digestA, Gone: true}}
	withSecret := func(o *informers.Object) { o.PullSecrets = []string{"prod/pull"} }
	goneWithSecret := []image{{Refs: refs(app), Digest: digestA, PullSecrets: []string{"prod/pull"}, Gone: true}}

	tests := []struct {
		name          string
		before, after fakeCluster
		specChanged   bool
		want          []image
	}{
		{name: "an image whose pod was deleted is kept", before: running, want: gone},
		{name: "it keeps its pull secrets", before: fakeCluster{pod(app, appAtA, withSecret)}, want: goneWithSecret},
		{
			name:  "a pod that was never seen running is added with its pull secrets",
			after: fakeCluster{pod(app, appAtA, endedAfter(time.Second), withSecret)},
			want:  goneWithSecret,
		},
		{
			name:  "a pod that ended before the scan was created is ignored",
			after: fakeCluster{pod(app, appAtA, endedAfter(-time.Second))},
		},
		{name: "an image that an edit of the scan excluded is dropped", before: running, specChanged: true},
		{
			name:   "a tag whose pod has reported a digest is dropped",
			before: fakeCluster{pod(app, "")},
			after:  running,
			want:   []image{{Refs: refs(app), Digest: digestA}},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			scope := resolve(tt.after, time.Minute)
			scope.MergePrevious(resolve(tt.before, time.Minute).Images, tt.specChanged, created.Add(time.Minute))
			checkImages(t, scope, tt.want)
			if scope.Unresolved != 0 {
				t.Errorf("%d refs are unresolved", scope.Unresolved)
			}

			if len(tt.after) == 0 {
				afterGracePeriod := resolve(fakeCluster{}, time.Hour)
				afterGracePeriod.MergePrevious(scope.Images, false, created.Add(time.Hour))
				checkImages(t, afterGracePeriod, nil)
			}
		})
	}
}
