package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// maxListedImages limits the images that the error for an ambiguous name lists.
const maxListedImages = 10

// errNoScanKnows starts the error for a name that the ImageScans do not resolve.
var errNoScanKnows = errors.New("no scan knows")

// listImages returns an Image for each ImageScan that the user can see. It reads from the API server, and falls back
// to the catalog if the user may not list the ImageScans or the WorkloadSlices.
func listImages(ctx context.Context, c *cluster.Cluster) ([]catalogapi.Image, error) {
	var imageScans stocktake.ImageScanList
	err := c.ListAllOrCurrentNamespace(ctx, &imageScans)
	useCatalog := apierrors.IsForbidden(err)

	var workloadSlices stocktake.WorkloadSliceList
	if !useCatalog && slices.ContainsFunc(imageScans.Items, hasWorkloadsInSlices) {
		useCatalog = c.ListAllOrCurrentNamespace(ctx, &workloadSlices) != nil
	}

	if useCatalog {
		images, catalogErr := cluster.QueryCatalog[[]catalogapi.Image](ctx, c, "images")
		if catalogErr == nil {
			return images, nil
		}
	}
	return inventory.ImagesOf(imageScans.Items, workloadSlices.Items), err
}

func hasWorkloadsInSlices(imageScan stocktake.ImageScan) bool {
	return int(imageScan.Spec.WorkloadCount) > len(imageScan.Spec.Workloads)
}

// imageFilter holds the flags that narrow down a name which matches several images.
type imageFilter struct {
	image    string
	platform string
}

func (f imageFilter) apply(images []catalogapi.Image) []catalogapi.Image {
	if f.image != "" {
		images = inventory.LookupImages(images, f.image)
	}
	if f.platform != "" {
		images = inventory.Filter(images, func(image catalogapi.Image) bool { return image.Platform == f.platform })
	}
	return images
}

// resolveImages returns the images that name refers to, which is either a workload as KIND/NAME or an image.
// It returns at least one image, or an error.
func (a *app) resolveImages(
	ctx context.Context, c *cluster.Cluster, images []catalogapi.Image, name string, filter imageFilter,
) ([]catalogapi.Image, error) {
	matches := a.imagesOfWorkload(ctx, c, images, name)
	if len(matches) == 0 {
		matches = a.imagesNamed(c, images, name)
	}
	if len(matches) == 0 {
		return nil, a.unknownImageError(c, name)
	}

	matches = filter.apply(matches)
	if len(matches) == 0 {
		return nil, fmt.Errorf("no image of %s matches --image and --platform", name)
	}
	return matches, nil
}

func (a *app) unknownImageError(c *cluster.Cluster, name string) error {
	mayBeWorkload := strings.Count(name, "/") == 1
	if mayBeWorkload && !a.allNamespaces {
		return fmt.Errorf("%w an image %q, or such a workload in the namespace %s; -n and -A look elsewhere",
			errNoScanKnows, name, c.Namespace)
	}
	return fmt.Errorf("%w the image %q; kubectl get imagescans -A lists the known images", errNoScanKnows, name)
}

// imagesNamed looks up an image by name. With -n, it drops the images that are only used and scanned elsewhere.
func (a *app) imagesNamed(c *cluster.Cluster, images []catalogapi.Image, name string) []catalogapi.Image {
	return inventory.Filter(inventory.LookupImages(images, name), func(image catalogapi.Image) bool {
		scannedInNamespace := strings.HasPrefix(image.Scan, c.Namespace+"/")
		return image.UsedIn(a.explicitNamespace(c)) || !image.InScope || scannedInNamespace
	})
}

// imagesOfWorkload returns the images of a workload that is given as KIND/NAME.
func (a *app) imagesOfWorkload(
	ctx context.Context, c *cluster.Cluster, images []catalogapi.Image, workload string,
) []catalogapi.Image {
	kindText, name, _ := strings.Cut(workload, "/")
	kind, _ := podspec.SplitKind(kindText)
	if podspec.IsNameOf(kind, "pods") {
		if podImages := imagesOfPod(ctx, c, images, name); len(podImages) > 0 {
			return podImages
		}
	}

	isWanted := a.workloadNamed(c, workload)
	return inventory.Filter(images, func(image catalogapi.Image) bool {
		return slices.ContainsFunc(image.Workloads, isWanted)
	})
}

// workloadNamed returns a function that recognises the workload KIND/NAME in the namespaces that kubectl would list.
func (a *app) workloadNamed(c *cluster.Cluster, workload string) func(catalogapi.Workload) bool {
	isNamed := inventory.WorkloadNamed(workload)
	return func(w catalogapi.Workload) bool {
		return (a.allNamespaces || w.Namespace == c.Namespace) && isNamed(&w.Workload)
	}
}

// imagesOfPod looks up the digests in a pod's status, because ImageScans list a pod's owner and not the pod.
func imagesOfPod(ctx context.Context, c *cluster.Cluster, images []catalogapi.Image, name string) []catalogapi.Image {
	var pod corev1.Pod
	if err := c.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: name}, &pod); err != nil {
		return nil
	}

	var podImages []catalogapi.Image
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if digest := imageref.ParseImageID(status.ImageID).Digest; digest != "" {
			podImages = append(podImages, inventory.LookupImages(images, digest)...)
		}
	}
	return podImages
}

// requireOneImage returns an error, which ends with advice, unless the candidates are all the same image.
func requireOneImage(name string, candidates []catalogapi.Image, advice string) error {
	distinct := inventory.Distinct(candidates)
	if len(distinct) == 1 {
		return nil
	}

	var choices []string
	for _, image := range distinct[:min(len(distinct), maxListedImages)] {
		choices = append(choices, describeImage(image, spanOfImages(withSameContent(candidates, image))))
	}
	return fmt.Errorf("%s names %d images: %s. %s", name, len(distinct), strings.Join(choices, ", "), advice)
}

// describeImage names an image in a sentence, with the time that it ran unless that is nil.
func describeImage(image catalogapi.Image, ran *catalogapi.Period) string {
	facts := []string{cmp.Or(inventory.ShortDigest(image.Digest), "no digest"), image.Platform}
	if ran != nil {
		facts = append(facts, periodText(*ran))
	}
	return image.Name() + " (" + strings.Join(facts, ", ") + ")"
}
