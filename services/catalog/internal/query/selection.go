package query

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// maxSelectorBytes is more than an image's ref, a workload or an owner can have.
const maxSelectorBytes = 1024

// selection is the images and workloads that a question about findings is about.
type selection struct {
	images []*usedImage
	gaps   catalogapi.Gaps
	// keeps selects the workloads. It is nil if the question is about all of them.
	keeps func(*stocktake.Workload) bool
	// unlisted holds the images that were left out, although a workload that they do not list could be selected.
	unlisted []*usedImage
	// isOfImage is true if the target is an image.
	isOfImage bool
}

// selectImages applies a request's namespace, target and owner. One that matches nothing is an error, so that it cannot
// be answered with "no".
func (v *View) selectImages(request catalogapi.FindingsQuery) (*selection, error) {
	if err := checkSelectorSizes(request); err != nil {
		return nil, err
	}
	if err := v.validateNamespace(request.Namespace); err != nil {
		return nil, err
	}
	s, err := v.selectTarget(request.Namespace, request.Target)
	if err != nil {
		return nil, err
	}
	ownedBy := func(w *stocktake.Workload) bool { return strings.EqualFold(w.Owner, request.Owner) }
	if request.Owner != "" && !v.narrowToOwner(s, ownedBy) {
		return nil, errorf(NotFound, "no workload that the question is about has the owner %.200q", request.Owner)
	}
	if request.Platform != "" && !v.narrowToPlatform(s, request.Platform) {
		return nil, errUnknownPlatform(request.Platform)
	}
	s.gaps.InScope = request.InScope
	s.finishGaps()
	return s, nil
}

func checkSelectorSizes(request catalogapi.FindingsQuery) error {
	if len(request.Target) > maxSelectorBytes || len(request.Owner) > maxSelectorBytes {
		return errorf(Invalid, "a target or an owner may have at most %d bytes", maxSelectorBytes)
	}
	return nil
}

// selectNamespace selects all that is in a namespace, or everything if it is "".
func (v *View) selectNamespace(namespace string) *selection {
	s := &selection{}
	s.images, s.gaps = v.imagesAndGaps(namespace)
	if namespace != "" {
		s.keeps = inNamespace(namespace)
	}
	return s
}

// selectTarget prefers a workload to an image whose ref has the same shape. An empty target selects everything.
func (v *View) selectTarget(namespace, target string) (*selection, error) {
	qualified := v.selectQualifiedWorkload(target)
	if qualified != nil && (namespace == "" || namespace == qualified.gaps.Namespace) {
		return qualified, nil
	}
	s := v.selectNamespace(namespace)
	if target == "" || v.narrowToWorkloads(s, inventory.WorkloadNamed(target)) || v.narrowToImage(s, target) {
		return s, nil
	}

	if qualified != nil {
		return nil, errOtherNamespace(target, namespace)
	}
	return nil, errUnknownTarget("no scan knows a workload or a running image", target, namespace)
}

func errOtherNamespace(target, namespace string) error {
	return errorf(Invalid, "the workload %.200q is not in the namespace %s: give only one namespace", target, namespace)
}

func errUnknownTarget(problem, target, namespace string) error {
	where := ""
	if namespace != "" {
		where = " in the namespace " + namespace
	}
	return errorf(NotFound, "%s %.200q%s: give KIND/NAME, NAMESPACE/KIND/NAME or an image; "+
		"a pod goes by its workload, such as deployment/shop", problem, target, where)
}

// selectQualifiedWorkload returns nil unless the target is the NAMESPACE/KIND/NAME of a workload that the caller sees.
func (v *View) selectQualifiedWorkload(target string) *selection {
	namespace, workload, _ := strings.Cut(target, "/")
	if namespace == "" || strings.Count(workload, "/") != 1 || v.validateNamespace(namespace) != nil {
		return nil
	}
	if s := v.selectNamespace(namespace); v.narrowToWorkloads(s, inventory.WorkloadNamed(workload)) {
		return s
	}
	return nil
}

// finishGaps adjusts the gaps once the selection is as narrow as it will be.
func (s *selection) finishGaps() {
	for _, used := range s.unlisted {
		image := keepWorkloads(used.Image, s.keeps)
		image.Reason, image.Message = "WorkloadsNotListed", "Not all of its workloads are known yet."
		s.gaps.UnsearchedImages = append(s.gaps.UnsearchedImages, image)
		s.gaps.Unsearched++
	}
	// What an image contains does not depend on the namespaces that are not covered.
	if s.isOfImage {
		s.gaps.UncoveredNamespaces, s.gaps.PartlyCovered = []string{}, nil
		s.gaps.NamespacesUnknown, s.gaps.VisibleNamespaces = false, nil
	}
}

func inNamespace(name string) func(*stocktake.Workload) bool {
	return func(w *stocktake.Workload) bool { return w.Namespace == name }
}

func (v *View) narrowToOwner(s *selection, ownedBy func(*stocktake.Workload) bool) bool {
	unconfirmed := s.gaps.UnconfirmedWorkloads // Their owners are hidden, so any of them may be meant.
	found := v.narrowToWorkloads(s, ownedBy)
	s.gaps.UnconfirmedWorkloads = unconfirmed
	return found
}

// narrowToPlatform keeps the workloads without an image, whose platform is not known.
func (v *View) narrowToPlatform(s *selection, platform string) bool {
	images := slices.DeleteFunc(slices.Clone(s.images), func(u *usedImage) bool { return u.Platform != platform })
	return len(images) > 0 && v.narrow(s, images, func(stocktake.WorkloadImage) bool { return true })
}

func errUnknownPlatform(platform string) error {
	return errorf(NotFound, "no image that the question is about is for the platform %.100q", platform)
}

// narrowToWorkloads keeps the workloads that wanted accepts. If there is none, it changes nothing and returns false.
func (v *View) narrowToWorkloads(s *selection, wanted func(*stocktake.Workload) bool) bool {
	keeps := wanted
	if earlier := s.keeps; earlier != nil {
		keeps = func(w *stocktake.Workload) bool { return earlier(w) && wanted(w) }
	}

	var images, unlisted []*usedImage
	for _, image := range s.images {
		if slices.ContainsFunc(image.Workloads, func(w catalogapi.Workload) bool { return keeps(&w.Workload) }) {
			images = append(images, image)
		} else if image.UnlistedWorkloads() > 0 {
			unlisted = append(unlisted, image)
		}
	}
	if !v.narrow(s, images, func(entry stocktake.WorkloadImage) bool { return keeps(&entry.Workload) }) {
		return false
	}

	s.keeps, s.unlisted = keeps, append(s.unlisted, unlisted...)
	for i := range s.gaps.UnsearchedImages {
		s.gaps.UnsearchedImages[i] = keepWorkloads(s.gaps.UnsearchedImages[i], keeps)
	}
	return true
}

// narrowToImage keeps the images that a name refers to. If there is none, it changes nothing and returns false.
func (v *View) narrowToImage(s *selection, name string) bool {
	selected, named := sets.New[catalogapi.ContentKey](), sets.New[catalogapi.ContentKey]()
	for _, image := range s.images {
		selected.Insert(image.ContentKey())
	}
	// A closer match among the other images must not hide these. Each has several IDs if several scans have it.
	isSelected := func(image catalogapi.Image) bool { return selected.Has(image.ContentKey()) }
	for _, image := range inventory.LookupEveryTag(inventory.Filter(v.Images(), isSelected), name) {
		named.Insert(image.ContentKey())
	}
	images := slices.DeleteFunc(slices.Clone(s.images), func(u *usedImage) bool { return !named.Has(u.ContentKey()) })
	namesIt := func(entry stocktake.WorkloadImage) bool {
		return len(inventory.LookupEveryTag([]catalogapi.Image{{Refs: []string{entry.Image}}}, name)) > 0
	}
	s.isOfImage = v.narrow(s, images, namesIt)
	return s.isOfImage
}

// narrow keeps some of the selection's images, and those workloads without an image that keepsEntry accepts. If that
// would leave nothing, it changes nothing and returns false.
func (v *View) narrow(s *selection, images []*usedImage, keepsEntry func(stocktake.WorkloadImage) bool) bool {
	filter := func(entries []stocktake.WorkloadImage) []stocktake.WorkloadImage {
		return slices.DeleteFunc(slices.Clone(entries), func(e stocktake.WorkloadImage) bool { return !keepsEntry(e) })
	}
	unscanned, unconfirmed := filter(s.gaps.UnscannedWorkloads), filter(s.gaps.UnconfirmedWorkloads)
	if len(images)+len(unscanned)+len(unconfirmed) == 0 {
		return false
	}

	s.images, s.gaps = images, v.gapsOf(images, s.gaps.Namespace)
	s.gaps.UnscannedWorkloads, s.gaps.UnconfirmedWorkloads = unscanned, unconfirmed
	return true
}

// shown returns an image with only the selected workloads.
func (s *selection) shown(image *usedImage) *catalogapi.Image {
	isLeftOut := func(w catalogapi.Workload) bool { return !s.keeps(&w.Workload) }
	if s.keeps == nil || !slices.ContainsFunc(image.Workloads, isLeftOut) {
		return &image.Image
	}
	return new(keepWorkloads(image.Image, s.keeps))
}

func keepWorkloads(image catalogapi.Image, keeps func(*stocktake.Workload) bool) catalogapi.Image {
	unlisted := image.UnlistedWorkloads()
	var kept []catalogapi.Workload
	for i := range image.Workloads {
		if keeps(&image.Workloads[i].Workload) {
			kept = append(kept, image.Workloads[i])
		}
	}
	image.Workloads, image.WorkloadCount = kept, int32(len(kept)+unlisted)
	return image
}
