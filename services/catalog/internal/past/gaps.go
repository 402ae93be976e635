package past

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// maxListed limits each list of images in an answer's gaps. A year can have thousands with the same one.
const maxListed = 100

// AddGaps counts the images, and lists those that could not be searched in full.
func (s *Selection) AddGaps(gaps *catalogapi.Gaps) {
	searchable := s.Where(func(run *Run) bool { return len(run.Sources) > 0 })
	unsearchable := s.Where(func(run *Run) bool { return len(run.Sources) == 0 })
	gaps.Searched, gaps.Unsearched = s.CountImages(searchable), s.CountImages(unsearchable)
	for _, i := range s.distinct(unsearchable) {
		gaps.UnsearchedImages = append(gaps.UnsearchedImages, s.ImageOf(i))
	}

	var empty, byTag []int
	files := sets.New[catalogapi.Unreadable]()
	for _, i := range slices.Backward(searchable) {
		run := &s.Runs[i]
		if run.Sources[0].PackageCount == 0 {
			empty = append(empty, i)
		}
		if run.byTag {
			byTag = append(byTag, i)
		}
		addUnreadableFiles(gaps, run, files)
	}
	for _, i := range s.distinct(empty) {
		gaps.EmptyImages = append(gaps.EmptyImages, s.Runs[i].Name())
	}
	for _, i := range s.distinct(byTag) {
		workload := s.ImageOf(i).Workloads[0]
		gaps.ScannedByTag = append(gaps.ScannedByTag, catalogapi.TagScan{Image: workload.Tag, At: *workload.ScannedByTag})
	}
}

// addUnreadableFiles names a file once, with its latest image, because most builds of an image have the same ones.
func addUnreadableFiles(gaps *catalogapi.Gaps, run *Run, listed sets.Set[catalogapi.Unreadable]) {
	for i := range run.Sources {
		for _, file := range run.Sources[i].Unreadable {
			if !listed.Has(file) {
				listed.Insert(file)
				gaps.UnreadableFiles = append(gaps.UnreadableFiles, catalogapi.UnreadableFile{Image: run.Name(), Unreadable: file})
			}
		}
	}
}

// ImageOf is Image for one run.
func (s *Selection) ImageOf(run int) catalogapi.Image {
	return s.Image(&s.Chains([]int{run}, Always)[0])
}

// distinct returns one run for each of the first maxListed images.
func (s *Selection) distinct(runs []int) (kept []int) {
	seen := sets.New[int32]()
	for _, i := range runs {
		if run := &s.Runs[i]; run.Asked && !seen.Has(run.image) {
			seen.Insert(run.image)
			if kept = append(kept, i); len(kept) == maxListed {
				break
			}
		}
	}
	return kept
}

// NameImages sets the images of a gap. It returns false if none of the runs was asked for.
func (s *Selection) NameImages(gap *catalogapi.MatchGap, runs []int) bool {
	for _, i := range s.distinct(runs) {
		gap.Images = append(gap.Images, s.Runs[i].Name())
	}
	gap.MoreImages = s.CountImages(runs) - len(gap.Images)
	return len(gap.Images) > 0
}
