package admit

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/app"
	"github.com/stocktake-k8s/stocktake/internal/registries"
	"github.com/stocktake-k8s/stocktake/internal/task"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
)

func TestATaskSaysEveryWayToFindItsImage(t *testing.T) {
	r := reconciler{settings: jobspec.Settings{Registries: registries.Config{Mirrors: map[string][]string{"docker.io": {"mirror.test/hub"}}}}}
	got := r.task(newQueue(input{view: viewOf()}, now, new(app.Wakeup)), &messages.Image{
		Refs: []string{"nginx:1.16"}, Digest: "sha256:a", Platform: "linux/arm64", Aliases: []string{"reg.test/copy"},
		Pull: messages.Pull{ConfigDigest: true, SideLoaded: true},
	}, stocktake.ImageScanStatus{})
	if diff := cmp.Diff(task.Image{
		Refs: []string{"nginx:1.16"}, Digest: "sha256:a", Platform: "linux/arm64", Aliases: []string{"reg.test/copy"},
		ConfigDigest: true, SideLoaded: true,
	}, got.Image); diff != "" {
		t.Error(diff)
	}
	// A Job gets the logins of these, and no others.
	if diff := cmp.Diff([]string{"docker.io/library/nginx", "mirror.test/hub/library/nginx", "reg.test/copy"}, got.Repositories()); diff != "" {
		t.Error(diff)
	}
}
