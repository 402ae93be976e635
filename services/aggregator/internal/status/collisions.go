package status

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// These bound the warning's message.
const (
	maxCollisionsShown = 5
	maxRefsShown       = 3
)

// collisionWarnings returns one warning if a ref in scope shares its <image-hash> with another ref, and otherwise none.
func collisionWarnings(images map[string]*statemsg.Image, imageScans progress.ImageScans) []kusari.Warning {
	refsByHash, refused := refHashes(images, imageScans)
	var collisions []string
	for hash, refs := range refsByHash {
		slices.Sort(refs)
		refs = slices.Compact(refs)
		if len(refs) > 1 || refused[hash] {
			collisions = append(collisions, describeCollision(hash, refs))
		}
	}
	if len(collisions) == 0 {
		return nil
	}

	slices.Sort(collisions)
	message := strings.Join(collisions[:min(len(collisions), maxCollisionsShown)], " ")
	if more := len(collisions) - maxCollisionsShown; more > 0 {
		message += fmt.Sprintf(" There are %d more collisions.", more)
	}
	message += " Such a name holds the SBOM of only one ref. Read each SBOM from its sbomLocation instead."
	return []kusari.Warning{{Reason: kusari.WarningRefHashCollision, Message: message}}
}

// refHashes returns the refs in scope by hash, and the hashes whose paths a Job found taken by another ref.
func refHashes(
	images map[string]*statemsg.Image, imageScans progress.ImageScans,
) (refsByHash map[string][]string, refused map[string]bool) {
	refsByHash, refused = map[string][]string{}, map[string]bool{}
	for key, image := range images {
		if !image.InScope() || image.Problem != nil {
			continue
		}
		sbom := imageScans.Status(key).SBOM
		for _, ref := range image.Refs {
			hash := imageref.Hash(ref)
			refsByHash[hash] = append(refsByHash[hash], ref)
			if sbom != nil && slices.Contains(sbom.RefCollisions, hash) {
				refused[hash] = true
			}
		}
	}
	return refsByHash, refused
}

func describeCollision(hash string, refs []string) string {
	shown := strings.Join(refs[:min(len(refs), maxRefsShown)], " and ")
	if len(refs) == 1 {
		shown += " and another ref in the output"
	}
	return fmt.Sprintf("%s share the name %s.", shown, hash)
}
