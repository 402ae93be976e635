package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/storage/sbomreader"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// allImages asks the catalog for someone who may list no ImageScans.
func allImages(ctx context.Context, c *cluster.Cluster) ([]catalogapi.Image, error) {
	var (
		records stocktake.ImageScanList
		lists   stocktake.WorkloadSliceList
	)
	err := c.ListAnywhere(ctx, &records)
	overflows := slices.ContainsFunc(records.Items, func(r stocktake.ImageScan) bool { return int(r.Spec.WorkloadCount) > len(r.Spec.Workloads) })
	if apierrors.IsForbidden(err) || overflows && c.ListAnywhere(ctx, &lists) != nil {
		if images, unreachable := cluster.Ask[[]catalogapi.Image](ctx, c, "images"); unreachable == nil {
			return images, nil
		}
	}
	return inventory.ImagesOf(records.Items, lists.Items), err
}

// choice narrows down a name that fits several images.
type choice struct{ image, platform string }

// resolve returns the records of the images that a text names, which is an image or KIND/NAME.
func (a *app) resolve(ctx context.Context, c *cluster.Cluster, all []catalogapi.Image, text string, only choice) ([]catalogapi.Image, error) {
	named := a.ofWorkload(ctx, c, all, text)
	if len(named) == 0 {
		named = inventory.Filter(inventory.LookupImages(all, text), func(image catalogapi.Image) bool {
			return image.UsedIn(a.narrowed(c)) || !image.InScope || strings.HasPrefix(image.Scan, c.Namespace+"/")
		})
	}
	if len(named) == 0 && strings.Count(text, "/") == 1 && !a.all {
		return nil, fmt.Errorf("no scan knows an image %q, or such a workload in the namespace %s; -n and -A look elsewhere", text, c.Namespace)
	} else if len(named) == 0 {
		return nil, fmt.Errorf("no scan knows the image %q; kubectl get imagescans -A lists those that are known", text)
	}
	if only.image != "" {
		named = inventory.LookupImages(named, only.image)
	}
	if named = inventory.Filter(named, func(image catalogapi.Image) bool { return only.platform == "" || image.Platform == only.platform }); len(named) == 0 {
		return nil, fmt.Errorf("no image of %s fits --image and --platform", text)
	}
	return named, nil
}

func (a *app) ofWorkload(ctx context.Context, c *cluster.Cluster, all []catalogapi.Image, text string) []catalogapi.Image {
	written, name, _ := strings.Cut(text, "/")
	kind, _ := podspec.SplitKind(written)
	var pod corev1.Pod
	if podspec.IsNameOf(kind, "pods") && c.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: name}, &pod) == nil {
		// Records name a pod's owner, so the pod is asked what it runs.
		var found []catalogapi.Image
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if digest := imageref.ParseImageID(status.ImageID).Digest; digest != "" {
				found = append(found, inventory.LookupImages(all, digest)...)
			}
		}
		if len(found) > 0 {
			return found
		}
	}
	return inventory.Filter(all, func(image catalogapi.Image) bool {
		return slices.ContainsFunc(image.Workloads, func(w catalogapi.Workload) bool {
			plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: w.Kind})
			return w.Name == name && (a.all || w.Namespace == c.Namespace) && podspec.IsNameOf(kind, plural.Resource)
		})
	})
}

// one insists that the records are of one image.
func one(text string, records []catalogapi.Image, advice string) error {
	distinct := inventory.Distinct(records)
	if len(distinct) == 1 {
		return nil
	}
	var choices []string
	for _, image := range distinct[:min(len(distinct), 10)] {
		choices = append(choices, fmt.Sprintf("%s (%.19s, %s)", image.Name(), image.Digest, image.Platform))
	}
	return fmt.Errorf("%s names %d images: %s. %s", text, len(distinct), strings.Join(choices, ", "), advice)
}

// fetch returns the first SBOM that can be had of the image that the records are of, or of the one
// that runs. It comes with the record that it is from.
func fetch(ctx context.Context, c *cluster.Cluster, records []catalogapi.Image) (data []byte, from catalogapi.Image, err error) {
	best := inventory.Distinct(records)[0]
	if best.SBOM == nil && best.Reason != "" {
		return nil, best, fmt.Errorf("%s has no SBOM: %s: %s", best.Name(), best.Reason, best.Message)
	} else if best.SBOM == nil {
		return nil, best, fmt.Errorf("%s has not been scanned yet; kubectl sbom status --watch waits for it", best.Name())
	}
	var first error
	for _, from = range records {
		if from.SBOM == nil || from.ContentKey() != best.ContentKey() {
			continue
		}
		if data, err = fetchOne(ctx, c, from); err == nil {
			return data, from, nil
		} else if first == nil {
			first = err
		}
	}
	return nil, best, first
}

// fetchOne asks the catalog, which reaches stores inside the cluster, and then the store itself.
func fetchOne(ctx context.Context, c *cluster.Cluster, image catalogapi.Image) (data []byte, err error) {
	catalog, err := c.Catalog(ctx)
	if err == nil {
		data, err = catalog.Get(ctx, "images/"+image.ID+"/sbom")
	}
	if err == nil {
		return data, sbomreader.Verify(data, image.SBOM)
	} else if kind, _, _ := output.SplitLocation(image.SBOM.Location); kind == kusari.OutputPVC {
		return nil, fmt.Errorf("from the catalog, through which claims are read: %w", err)
	}
	data, directErr := fetchDirectly(ctx, c, image)
	if directErr != nil && !errors.Is(directErr, sbomreader.ErrChanged) {
		return nil, fmt.Errorf("from the catalog: %w; from the store: %w", err, directErr)
	}
	return data, directErr
}

func fetchDirectly(ctx context.Context, c *cluster.Cluster, image catalogapi.Image) ([]byte, error) {
	installation, err := c.Installation(ctx)
	if err != nil {
		return nil, err
	}
	opener := sbomreader.Opener{Secrets: c, Namespace: installation.Namespace}
	_ = json.Unmarshal([]byte(installation.Flag("dispatcher", "registries")), &opener.Registries) // without it, TLS is required
	var scan kusari.NamespaceScan
	namespace, name, _ := strings.Cut(image.Scan, "/")
	if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &scan); err != nil {
		return nil, err
	}
	store, err := opener.Open(ctx, &scan, image.SBOM.Location)
	if err != nil {
		return nil, err
	}
	return sbomreader.Read(ctx, store, image.SBOM)
}
