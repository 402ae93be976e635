package history

import (
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/stocktake-k8s/stocktake/internal/journal"
)

// storedPeriod is a row in the database, and a line in a backup.
type storedPeriod struct {
	journal.RunChange
	Intermittent bool `json:"intermittent,omitzero"`
	SBOM         Scan `json:"sbom,omitzero"`
}

// storedCoverage is a row in the database, and a line in a backup.
type storedCoverage struct {
	journal.Coverage
	Spans []journal.Span `json:"spans"`
}

var errInvalidSpan = errors.New("a period has no start, or ends before it")

func encode(value any) []byte {
	// The errors that remain are for other types.
	data, _ := json.Marshal(value, jsontext.AllowInvalidUTF8(true), jsonv1.OmitEmptyWithLegacySemantics(true))
	return data
}

func (s Span) toJournal() journal.Span { return journal.Span{From: s.From.Time(), To: s.To.Time()} }

func spanOf(span journal.Span) (Span, error) {
	converted := Span{From: At(span.From), To: Open}
	if !span.To.IsZero() {
		converted.To = At(span.To)
	}
	if converted.From <= 0 || converted.To < converted.From {
		return Span{}, errInvalidSpan
	}
	return converted, nil
}

func encodePeriod(container *journal.Container, p *Period) []byte {
	stored := storedPeriod{Intermittent: p.Intermittent, SBOM: p.Image.Scan}
	stored.Run = journal.Run{Container: *container, Image: p.Image.Image}
	stored.Owner, stored.Span, stored.EndUnknown = p.Owner, p.toJournal(), p.EndUnknown
	return encode(&stored)
}

func encodeCoverage(coverage journal.Coverage, during spans) []byte {
	stored := storedCoverage{Coverage: coverage}
	for _, span := range during {
		stored.Spans = append(stored.Spans, span.toJournal())
	}
	return encode(&stored)
}

func decodeCoverage(data []byte) (journal.Coverage, spans, error) {
	var stored storedCoverage
	if err := json.Unmarshal(data, &stored); err != nil {
		return journal.Coverage{}, nil, err
	}
	during := make([]Span, len(stored.Spans))
	for i, span := range stored.Spans {
		var err error
		if during[i], err = spanOf(span); err != nil {
			return journal.Coverage{}, nil, err
		}
	}
	return stored.Coverage, spans(nil).plus(during...), nil
}

// sharedValues lets periods share the memory of equal images and texts. The zero value is ready to use.
type sharedValues struct {
	images map[imageKey]*Image
	texts  map[string]string
}

type imageKey struct {
	journal.Image
	Scan
}

// maxSharedValues bounds the memory that sharing itself takes.
const maxSharedValues = 20_000

func (s *sharedValues) clear() { *s = sharedValues{} }

func (s *sharedValues) text(text string) string {
	if shared, ok := s.texts[text]; ok {
		return shared
	}
	if s.texts == nil || len(s.texts) >= maxSharedValues {
		s.texts = map[string]string{}
	}
	s.texts[text] = text
	return text
}

func (s *sharedValues) image(image journal.Image, scan Scan) *Image {
	key := imageKey{Image: image, Scan: scan}
	if shared := s.images[key]; shared != nil {
		return shared
	}
	if s.images == nil || len(s.images) >= maxSharedValues {
		s.images = map[imageKey]*Image{}
	}
	image.Platform, scan.Format = s.text(image.Platform), s.text(scan.Format)
	s.images[key] = newImage(image, scan)
	return s.images[key]
}

func (s *sharedValues) decodePeriod(data []byte) (journal.Container, Period, error) {
	var stored storedPeriod
	if err := json.Unmarshal(data, &stored); err != nil {
		return journal.Container{}, Period{}, err
	}
	period, err := s.period(&stored.RunChange, stored.SBOM)
	period.Intermittent = stored.Intermittent
	return stored.Container, period, err
}

func (s *sharedValues) period(change *journal.RunChange, scan Scan) (Period, error) {
	span, err := spanOf(change.Span)
	image := s.image(change.Image, scan)
	return Period{Span: span, Image: image, Owner: s.text(change.Owner), EndUnknown: change.EndUnknown}, err
}
