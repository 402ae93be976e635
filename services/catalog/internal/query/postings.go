package query

import (
	"maps"
	"slices"
	"sync"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
)

// postings is an inverted index from packages to the documents that contain them, so that a search need not look into
// every document. It only grows, and outlives snapshots. It is safe for concurrent use.
type postings struct {
	mu sync.RWMutex
	// numbers assigns 0, 1, 2 and so on to the documents.
	numbers   map[*index.Document]int32
	byPackage map[index.ID][]int32
}

// postingsFor returns the previous postings, which may be nil, unless too many of their documents are no longer in use.
func postingsFor(state *State, previous *postings) *postings {
	const spareDocuments = 100
	inUse := 0
	for _, scan := range state.Scans {
		inUse += len(scan.ImageScans)
	}

	if previous != nil && previous.size() <= inUse+inUse/2+spareDocuments {
		return previous
	}
	return &postings{numbers: map[*index.Document]int32{}, byPackage: map[index.ID][]int32{}}
}

func (p *postings) size() int {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return len(p.numbers)
}

// add returns the document's number. It adds the document if it is new.
func (p *postings) add(document *index.Document) int32 {
	p.mu.Lock()
	defer p.mu.Unlock()
	if number, ok := p.numbers[document]; ok {
		return number
	}

	number := int32(len(p.numbers))
	p.numbers[document] = number
	for _, id := range document.Packages {
		p.byPackage[id] = append(p.byPackage[id], number)
	}
	return number
}

// packages returns every package that a document has.
func (p *postings) packages() []index.ID {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return slices.Collect(maps.Keys(p.byPackage))
}

// documentsWith returns the numbers of the documents that contain a package. The caller must not change the slice.
func (p *postings) documentsWith(id index.ID) []int32 {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.byPackage[id]
}

// imageFinder finds the images that contain a package, among the images of one search.
type imageFinder struct {
	postings *postings
	// byDocument maps a document's number to the indexes of the images that have it.
	byDocument [][]int
	imageCount int
}

func newImageFinder(p *postings, images []*usedImage) *imageFinder {
	f := &imageFinder{postings: p, byDocument: make([][]int, p.size()), imageCount: len(images)}
	// Nearly every document has one image, and these lists share one allocation.
	indexes := make([]int, len(images))
	for i, image := range images {
		indexes[i] = i
		for _, number := range image.documentNumbers {
			if f.byDocument[number] == nil {
				f.byDocument[number] = indexes[i : i+1 : i+1]
			} else {
				f.byDocument[number] = append(f.byDocument[number], i)
			}
		}
	}
	return f
}

// imagesWith returns the indexes of the images that contain a package. They are not sorted, and may repeat.
func (f *imageFinder) imagesWith(id index.ID) []int {
	numbers := f.postings.documentsWith(id)
	images := make([]int, 0, min(len(numbers), f.imageCount))
	for _, number := range numbers {
		if int(number) < len(f.byDocument) { // another view may have added documents since
			images = append(images, f.byDocument[number]...)
		}
	}
	return images
}

// currentCorpus is the corpus of some images that are in use.
type currentCorpus struct {
	Index
	*imageFinder
	images []*usedImage
}

func (c *currentCorpus) size() int { return len(c.images) }

func (c *currentCorpus) unknownLicenses() (count int) {
	for _, image := range c.images {
		if image.isSearchable() {
			count += image.documents[0].UnknownLicenses
		}
	}
	return count
}
