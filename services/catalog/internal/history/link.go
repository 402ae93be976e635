package history

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// relinkFor is how long after its end a period still takes a newer SBOM. It is longer than its ImageScan lasts.
const relinkFor = 7 * 24 * time.Hour

// Link gives each period what its ImageScan says. isArchived reports whether an SBOM's packages are known. A period
// keeps its SBOM until a newer one's are, and Link returns the checksums of those newer ones, each with its image's
// ref.
func (s *Store) Link(
	ctx context.Context, imageScans []stocktake.ImageScan, isArchived func(checksum string) bool, now time.Time,
) (awaited map[string]string, err error) {
	l := linker{isArchived: isArchived, since: At(now.Add(-relinkFor)), awaited: map[string]string{}}
	l.imageScans = make(map[imageScanKey]*stocktake.ImageScan, len(imageScans))
	for i := range imageScans {
		imageScan := &imageScans[i]
		scan := types.UID(imageScan.Labels[stocktake.ScanUIDLabel])
		l.imageScans[imageScanKey{namespace: imageScan.Namespace, scan: scan, key: imageScan.Spec.Key}] = imageScan
	}

	return l.awaited, s.change(ctx, func(e *edit) {
		differs := func(t *Timeline, p *Period) bool { return l.scanOf(t, p) != p.Image.Scan }
		for _, timeline := range e.timelinesWith(differs) {
			for i := range timeline.Periods {
				if period := &timeline.Periods[i]; differs(timeline, period) {
					period.Image = e.shared.image(period.Image.Image, l.scanOf(timeline, period))
				}
			}
		}
	})
}

// imageScanKey has the namespace, because an object in any namespace can be labelled with a scan's UID.
type imageScanKey struct {
	namespace, key string
	scan           types.UID
}

type linker struct {
	imageScans map[imageScanKey]*stocktake.ImageScan
	isArchived func(checksum string) bool
	since      Instant
	awaited    map[string]string
}

func (l *linker) scanOf(t *Timeline, p *Period) Scan {
	known := p.Image.Scan
	// A digest's first SBOM is right however late it comes, but a tag may have moved.
	if p.To < l.since && (known.Checksum != "" || p.Image.Digest == "") {
		return known
	}
	imageScan := l.imageScans[imageScanKey{namespace: t.Scan.Namespace, scan: t.Scan.UID, key: p.Image.Key}]
	if imageScan == nil || (imageScan.Status.SBOM == nil && known.Checksum != "") {
		return known
	}

	latest := describe(imageScan)
	isProven := known.Checksum != "" && !known.Unproven
	isOwn := func(namespace string) bool { return namespace == t.Namespace.Name }
	latest.Unproven = !isProven && !inventory.CanPull(imageScan, isOwn)
	if known.Checksum == "" {
		return latest
	}
	// A tag's later SBOM may be of another image.
	if p.Image.Digest == "" && latest.ManifestDigest != known.ManifestDigest {
		return known
	}
	if latest.Checksum != known.Checksum && l.isArchived(known.Checksum) && !l.isArchived(latest.Checksum) {
		l.awaited[latest.Checksum] = p.Image.Ref
		return known
	}
	latest.ScannedAt = min(latest.ScannedAt, known.ScannedAt)
	return latest
}

func describe(imageScan *stocktake.ImageScan) Scan {
	spec, stored := &imageScan.Spec, imageScan.Status.SBOM
	if stored == nil {
		return Scan{Reason: string(imageScan.Status.Reason)}
	}
	scan := Scan{
		Checksum:  stored.Checksum,
		Format:    stored.Format,
		ScannedAt: At(stored.CompletedAt.Time),
		External:  stored.Scanner == "",
	}
	if digest := progress.DigestOf(statemsg.ImageFromSpec(spec), stored); digest != spec.Digest {
		scan.ResolvedDigest = digest
	}
	if stored.ManifestDigest != spec.Digest {
		scan.ManifestDigest = stored.ManifestDigest
	}
	return scan
}
