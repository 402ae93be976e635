package report

import (
	"fmt"
	"strings"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// workloadPeriod says when a workload's container ran an image.
type workloadPeriod struct {
	Workload  string `json:"workload"`
	Container string `json:"container"`
	catalogapi.Period
	EarlierImages    int  `json:"earlierImages,omitempty"`
	NamespaceDeleted bool `json:"namespaceDeleted,omitempty"`
}

// periodsOf returns the distinct periods of the workloads. There are none unless the answer is about the past.
func periodsOf(workloads []catalogapi.Workload) []workloadPeriod {
	var periods []workloadPeriod
	listed := map[workloadPeriod]bool{}
	for _, workload := range workloads {
		if workload.Period == nil {
			continue
		}
		period := workloadPeriod{
			Workload: workloadID(workload), Container: strings.Join(workload.Containers, ","), Period: *workload.Period,
			EarlierImages: workload.EarlierImages, NamespaceDeleted: workload.NamespaceDeleted,
		}
		if !listed[period] {
			listed[period], periods = true, append(periods, period)
		}
	}
	return periods
}

// String returns the workload, the container and an ISO 8601 interval, followed by the fields that are set.
func (p workloadPeriod) String() string {
	end := ".."
	if !p.To.IsZero() {
		end = timestamp(p.To)
	}
	text := fmt.Sprintf("%s %s %s/%s", p.Workload, p.Container, timestamp(p.From), end)
	if p.EndUnknown {
		text += " endUnknown"
	}
	if p.Intermittent {
		text += " intermittent"
	}
	if p.NamespaceDeleted {
		text += " namespaceDeleted"
	}
	if p.EarlierImages > 0 {
		text += fmt.Sprint(" earlierImages=", p.EarlierImages)
	}
	return text
}
