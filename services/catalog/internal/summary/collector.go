package summary

import (
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/exposure"
)

// Collector turns the findings of each image into the uses that have each finding.
type Collector struct {
	// findings is indexed by exposure.Occurrence.Number.
	findings []collected
	// open holds the open occurrences in blocks, so that none is copied as they grow.
	open [][]openUse
}

type collected struct {
	finding *exposure.Finding
	Occurrences
	openCount int
}

type openUse struct {
	finding int32
	use     Use
}

const blockSize = 16 << 10

// Add takes the occurrences of one Visit in their order. uses has one for each of the image's workloads, and may end
// with one for those that are not listed.
func (c *Collector) Add(o *exposure.Occurrence, workloads []catalogapi.Workload, uses []Use) {
	if o.Number == len(c.findings) {
		c.findings = append(c.findings, collected{finding: o.Finding})
	}
	f := &c.findings[o.Number]
	f.FirstSeen = schedule.Earliest(f.FirstSeen, o.FirstSeen)

	for i, use := range uses {
		if e := exceptionFor(o, workloads, i); e == nil {
			c.addOpen(openUse{finding: int32(o.Number), use: use})
			f.openCount++
		} else if !slices.Contains(f.Exceptions, e) {
			f.Exceptions = append(f.Exceptions, e)
		}
	}
}

func exceptionFor(o *exposure.Occurrence, workloads []catalogapi.Workload, i int) *stocktake.VulnerabilityException {
	switch {
	case o.ExceptedIn == nil:
		return nil
	case i < len(workloads):
		return o.ExceptedIn[workloads[i].Namespace]
	}
	return o.ExceptedIn[""]
}

func (c *Collector) addOpen(open openUse) {
	if len(c.open) == 0 || len(c.open[len(c.open)-1]) == blockSize {
		c.open = append(c.open, make([]openUse, 0, blockSize))
	}
	c.open[len(c.open)-1] = append(c.open[len(c.open)-1], open)
}

// Found returns what has been added, for CountFindings.
func (c *Collector) Found() []Found {
	// The lists of all findings share one array, in which next holds where each goes on.
	uses, next, end := make([]Use, blockSize*len(c.open)), make([]int32, len(c.findings)), 0
	found := make([]Found, len(c.findings))
	for i := range c.findings {
		f := &c.findings[i]
		f.Open, next[i], end = uses[end:end+f.openCount], int32(end), end+f.openCount
		found[i] = Found{Finding: f.finding, Where: func() Occurrences { return f.Occurrences }}
	}
	for _, block := range c.open {
		for _, open := range block {
			uses[next[open.finding]] = open.use
			next[open.finding]++
		}
	}
	return found
}
