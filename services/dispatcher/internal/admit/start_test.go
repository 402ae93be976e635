package admit

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
)

func TestATaskSaysEveryWayToFindItsImage(t *testing.T) {
	r := reconciler{settings: jobspec.Settings{Registries: registries.Config{Mirrors: map[string][]string{"docker.io": {"mirror.test/hub"}}}}}
	got := r.task(newQueue(input{view: viewOf()}, now, new(app.Wakeup)), &statemsg.Image{
		Source: imageref.Source{Refs: []string{"nginx:1.16"}, Digest: "sha256:a", Platform: "linux/arm64", Aliases: []string{"reg.test/copy"}, Pull: stocktake.Pull{ConfigDigest: true, SideLoaded: true}},
	}, stocktake.ImageScanStatus{})
	if diff := cmp.Diff(imageref.Source{
		Refs: []string{"nginx:1.16"}, Digest: "sha256:a", Platform: "linux/arm64", Aliases: []string{"reg.test/copy"},
		Pull: stocktake.Pull{ConfigDigest: true, SideLoaded: true},
	}, got.Image); diff != "" {
		t.Error(diff)
	}
	// A Job gets the logins of these, and no others.
	if diff := cmp.Diff([]string{"docker.io/library/nginx", "mirror.test/hub/library/nginx", "reg.test/copy"}, got.Repositories()); diff != "" {
		t.Error(diff)
	}
}
