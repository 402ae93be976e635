package announce

import (
	"cmp"
	"encoding/json"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/exposure"
)

// These limit the lists in an event.
const (
	maxAliases = 100
	maxOwners  = 20
)

// maxNameLength limits each untrusted name or URL in an event. NATS would refuse a huge event forever, and so block
// those behind it.
const maxNameLength = 512

// notice is an event without its envelope.
type notice struct {
	kind messages.EventType
	data messages.VulnerabilityData
}

func found(seen *observation, e *exposure.Exposure, a *announcement) notice {
	data := dataOf(seen, e.Name, a)
	data.Fixable, data.Images = e.Fixable, int32(len(e.Images))
	for _, advisory := range e.Advisories {
		data.EPSS, data.URL = max(data.EPSS, advisory.EPSS), cmp.Or(data.URL, shorten(advisory.URL))
	}

	owners := sets.New[string]()
	for _, image := range e.Images {
		for i := range image.Workloads {
			if w := &image.Workloads[i]; w.Namespace == seen.namespace && w.Owner != "" {
				owners.Insert(w.Owner)
			}
		}
	}
	data.Owners = firstNames(sets.List(owners), maxOwners)
	return notice{kind: messages.VulnerabilityFound, data: data}
}

func resolved(seen *observation, advisory string, a *announcement, reason string) notice {
	data := dataOf(seen, advisory, a)
	data.Reason = reason
	return notice{kind: messages.VulnerabilityResolved, data: data}
}

func dataOf(seen *observation, advisory string, a *announcement) messages.VulnerabilityData {
	return messages.VulnerabilityData{
		Namespace:      seen.namespace,
		Advisory:       shorten(advisory),
		Aliases:        firstNames(a.Aliases, maxAliases),
		Severity:       shorten(string(a.Severity)),
		KnownExploited: a.KnownExploited,
		DatabaseBuilt:  seen.database.Built.UTC(),
		SampleDatabase: seen.database.Sample,
	}
}

func shorten(name string) string { return name[:min(len(name), maxNameLength)] }

func firstNames(all []string, limit int) (first []string) {
	for _, name := range all[:min(len(all), limit)] {
		first = append(first, shorten(name))
	}
	return first
}

// encode returns the event of a notice. It is stored before it is published, so a repeat has the same ID.
func (n notice) encode(cluster string, now time.Time) []byte {
	n.data.Cluster = cluster
	subject := n.data.Namespace + "/" + n.data.Advisory
	at := strconv.FormatInt(now.UnixNano(), 10)
	encoded, _ := json.Marshal(messages.VulnerabilityEvent{ // Only a NaN could fail, and scores come from JSON.
		SpecVersion:     "1.0",
		ID:              names.Hash(cluster, subject) + names.Hash(cluster, subject, string(n.kind), at),
		Source:          "/stocktake/" + cluster,
		Type:            n.kind,
		Subject:         subject,
		Time:            now.UTC().Truncate(time.Millisecond),
		DataContentType: "application/json",
		Data:            n.data,
	})
	return encoded
}
