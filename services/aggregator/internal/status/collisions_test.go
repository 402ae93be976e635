package status

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// collidingRefs searches for two refs with the same hash.
func collidingRefs() []string {
	seen := map[string]string{}
	for i := 0; ; i++ {
		ref := fmt.Sprint("reg.test/app:", i)
		if other, found := seen[imageref.Hash(ref)]; found {
			return []string{other, ref}
		}
		seen[imageref.Hash(ref)] = ref
	}
}

func TestAWarningNamesTheRefsThatShareAHash(t *testing.T) {
	refs := collidingRefs()
	in := allScanned(3)
	in.Snapshot.Images["app:0000"].Refs = refs[:1]
	in.Snapshot.Images["app:0001"].Refs = refs[1:]
	in.ImageScans["app:0002"].Status.SBOM.RefCollisions = []string{imageref.Hash("app:0002")}
	b := builder{Input: in}

	b.setWarnings(&scanspec.Spec{}, "")
	if len(b.status.Warnings) != 1 || b.status.Warnings[0].Reason != kusari.WarningRefHashCollision {
		t.Fatalf("the warnings are %+v", b.status.Warnings)
	}
	for _, part := range append(refs, "app:0002 and another ref") {
		if message := b.status.Warnings[0].Message; !strings.Contains(message, part) {
			t.Errorf("%q lacks %q", message, part)
		}
	}

	builtIn, _ := scanspec.Parse(&kusari.NamespaceScanSpec{Target: kusari.Target{AllNamespaces: true}})
	b.setWarnings(builtIn, "")
	if len(b.status.Warnings) > 0 {
		t.Errorf("the built-in store has no ref paths, but the warnings are %+v", b.status.Warnings)
	}
}

func TestTheCollisionWarningIsBounded(t *testing.T) {
	in := allScanned(100)
	for ref, imageScan := range in.ImageScans {
		imageScan.Status.SBOM.RefCollisions = []string{imageref.Hash(ref)}
	}
	message := collisionWarnings(in.Snapshot.Images, in.ImageScans)[0].Message
	if strings.Count(message, "app:") != maxCollisionsShown || !strings.Contains(message, "95 more") {
		t.Errorf("the message is %q", message)
	}
}
