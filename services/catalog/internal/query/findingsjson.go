package query

import (
	"bufio"
	"encoding/json"
	"strconv"
	"time"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// FindingsAnswer is a result that can be written quickly.
type FindingsAnswer struct {
	catalogapi.FindingsResult
	// whole has an entry for each of the Images. It is nil if the result leaves out some of that image's workloads.
	whole []*usedImage
}

// WriteJSON writes the result as encoding/json would. A cluster can have a million occurrences, so it holds only one in
// memory at a time, and it reuses the images that the view has encoded. w keeps the first error of a write.
func (a *FindingsAnswer) WriteJSON(w *bufio.Writer) error {
	// The outer fields hide the result's, and are left out.
	rest, err := json.Marshal(struct {
		*catalogapi.FindingsResult
		Findings []struct{} `json:"findings,omitempty"`
		Images   []struct{} `json:"images,omitempty"`
	}{FindingsResult: &a.FindingsResult})
	if err != nil {
		return err
	}

	_, _ = w.Write(rest[:len(rest)-len("}")])
	_, _ = w.WriteString(`,"findings":[`)
	for i := range a.Findings {
		writeSeparator(w, i)
		writeFinding(w, &a.Findings[i])
	}
	_, _ = w.WriteString(`],"images":[`)
	for i, image := range a.whole {
		writeSeparator(w, i)
		if image != nil {
			_, _ = w.Write(image.listItem()[len(","):])
		} else {
			_, _ = w.Write(encode(&a.Images[i]))
		}
	}
	_, _ = w.WriteString("]}\n")
	return nil
}

func writeSeparator(w *bufio.Writer, index int) {
	if index > 0 {
		_ = w.WriteByte(',')
	}
}

func writeFinding(w *bufio.Writer, finding *catalogapi.Finding) {
	rest := encode(struct {
		*catalogapi.Finding
		In []struct{} `json:"in,omitempty"`
	}{Finding: finding})
	_, _ = w.Write(rest[:len(rest)-len("}")])
	_, _ = w.WriteString(`,"in":[`)
	for i := range finding.In {
		writeSeparator(w, i)
		_, _ = w.Write(appendOccurrence(w.AvailableBuffer(), &finding.In[i]))
	}
	_, _ = w.WriteString("]}")
}

func appendOccurrence(data []byte, o *catalogapi.Occurrence) []byte {
	data = strconv.AppendInt(append(data, `{"image":`...), int64(o.Image), 10)
	if !o.FirstSeen.IsZero() {
		data = append(o.FirstSeen.AppendFormat(append(data, `,"firstSeen":"`...), time.RFC3339), '"')
	}
	if len(o.ExceptedIn) > 0 {
		data = append(append(data, `,"exceptedIn":`...), encode(o.ExceptedIn)...)
	}
	return append(data, '}')
}

// encode is for the types that always encode, because they have no floating-point numbers.
func encode(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}
