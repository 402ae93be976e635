package scanspec

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/stocktake-k8s/stocktake/internal/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// maxPrefix leaves room for the rest of a name within S3's limit of 1,024 bytes.
const maxPrefix = 512

func parseOutput(found *findings, spec kusari.Output) output.Destination {
	switch {
	case spec.Type == kusari.OutputPVC && spec.PVC != nil:
		return output.Destination{
			Type:   spec.Type,
			Place:  parseName(found, "output.pvc.claimName", spec.PVC.ClaimName, "PersistentVolumeClaim"),
			Prefix: parsePrefix(found, "output.pvc.pathPrefix", spec.PVC.PathPrefix),
		}
	case spec.Type == kusari.OutputPVC:
		found.add("output.type", string(spec.Type), "spec.output.pvc is missing; add it, with claimName")
	default:
		found.add("output.type", string(spec.Type), "that store is not supported; use pvc")
	}
	return output.Destination{}
}

func parseName(found *findings, field, text, kind string) string {
	name := strings.TrimSpace(text)
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		found.add(field, text, "that cannot name a "+kind+"; give the name of one in the namespace where Stocktake is installed")
	}
	return name
}

// parsePrefix drops slashes at either end, and doubled ones.
func parsePrefix(found *findings, field, text string) string {
	segments := strings.Split(strings.TrimSpace(text), "/")
	switch {
	case slices.Contains(segments, ".."):
		found.add(field, text, `".." could lead out of the store; name a directory inside it, such as team-a`)
	case strings.ContainsFunc(strings.TrimSpace(text), unicode.IsControl):
		found.add(field, text, "it holds a control character; remove it")
	case len(text) > maxPrefix || slices.ContainsFunc(segments, func(s string) bool { return len(s) > 255 }):
		found.add(field, text, "it is too long; keep it to 512 bytes, and 255 between slashes")
	}
	return strings.TrimPrefix(path.Clean("/"+path.Join(segments...)), "/")
}
