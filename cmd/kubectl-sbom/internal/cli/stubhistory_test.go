package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/timerange"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// stubHistory stands in for a catalog with a history, in which it is 30 March. As an API server it forbids everything,
// so that the plugin asks it for the ImageScans.
type stubHistory struct {
	periods []catalogapi.Image
	scanned []catalogapi.Image
	gaps    []catalogapi.HistoryGap
	// sboms is keyed by route.
	sboms     map[string][]byte
	downloads int
}

// image returns a build of an image. Its one package has the build for its version, and is relicensed from 3 on.
func (s *stubHistory) image(ref string, build int) catalogapi.Image {
	license := "MIT"
	if build >= 3 {
		license = "SSPL-1.0"
	}
	data := fmt.Appendf(nil, `{"bomFormat": "CycloneDX", "specVersion": "1.6", "components": [
		{"type": "library", "name": "lib", "version": "%d", "licenses": [{"license": {"id": %q}}]}]}`, build, license)
	if s.sboms == nil {
		s.sboms = map[string][]byte{}
	}
	s.sboms["sboms/"+output.Checksum(data)] = data
	return catalogapi.Image{
		ID: "default/image", Refs: []string{ref}, Digest: "sha256:" + strings.Repeat(fmt.Sprint(build), 64),
		Platform: "linux/amd64",
		SBOM:     &stocktake.SBOM{Checksum: output.Checksum(data), Format: string(kusari.FormatCycloneDX)},
	}
}

// ran adds a period of NAMESPACE/DEPLOYMENT/CONTAINER.
func (s *stubHistory) ran(where, ref string, build int, period catalogapi.Period) *catalogapi.Image {
	parts := strings.Split(where, "/")
	workload := workloadOf(parts[0], parts[1], "")
	workload.Containers, workload.Period = parts[2:], &period

	image := s.image(ref, build)
	image.Workloads, image.InScope = []catalogapi.Workload{workload}, period.To.IsZero()
	s.periods = append(s.periods, image)
	return &s.periods[len(s.periods)-1]
}

// scan adds an ImageScan, which is in scope if it has a workload.
func (s *stubHistory) scan(ref string, build int, workloads ...catalogapi.Workload) {
	image := s.image(ref, build)
	image.ID, image.Workloads, image.InScope = fmt.Sprint(image.ID, build), workloads, len(workloads) > 0
	s.sboms["images/"+image.ID+"/sbom"] = s.sboms["sboms/"+image.SBOM.Checksum]
	s.scanned = append(s.scanned, image)
}

func (s *stubHistory) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch route := strings.TrimPrefix(r.URL.Path, "/api/v1/"); {
	case route == "images":
		_ = json.NewEncoder(w).Encode(s.scanned)
	case route == "history/images":
		query, _ := catalogapi.ParseFindingsQuery(r.URL.Query())
		if past := s.answer(query); past != nil {
			_ = json.NewEncoder(w).Encode(past)
		} else {
			http.Error(w, `{"error": "the history does not know it"}`, http.StatusNotFound)
		}
	case s.sboms[route] != nil:
		s.downloads++
		_, _ = w.Write(s.sboms[route])
	default:
		w.WriteHeader(http.StatusForbidden)
	}
}

// periodsOf selects an image by its content, as the catalog does, and so includes its periods under other refs.
func (s *stubHistory) periodsOf(query catalogapi.FindingsQuery) ([]catalogapi.Image, catalogapi.TargetKind) {
	images := inventory.Filter(s.periods, func(image catalogapi.Image) bool { return image.UsedIn(query.Namespace) })
	ofWorkload := inventory.Filter(images, func(image catalogapi.Image) bool {
		w := image.Workloads[0]
		return slices.Contains([]string{"deploy/" + w.Name, w.Namespace + "/deploy/" + w.Name}, query.Target)
	})
	if len(ofWorkload) > 0 {
		return ofWorkload, catalogapi.TargetWorkload
	}
	named := inventory.LookupEveryTag(images, query.Target)
	isNamed := func(image catalogapi.Image) bool { return len(withSameContent(named, image)) > 0 }
	return inventory.Filter(images, isNamed), catalogapi.TargetImage
}

// answer returns nil if the history has never had the target.
func (s *stubHistory) answer(query catalogapi.FindingsQuery) *catalogapi.PastImages {
	known, kind := s.periodsOf(query)
	if len(known) == 0 {
		return nil
	}
	asked, _ := timerange.Parse(cmp.Or(query.When, catalogapi.When{Since: "2025-01-01"}), march(30), "")
	past := &catalogapi.PastImages{TargetKind: kind, Gaps: catalogapi.Gaps{Time: &asked, InScope: query.InScope}}
	for _, gap := range s.gaps {
		isElsewhere := query.Namespace != "" && len(gap.Namespaces) > 0 && !slices.Contains(gap.Namespaces, query.Namespace)
		if !isElsewhere && !gap.From.After(asked.To) && !gap.To.Before(asked.From) {
			past.HistoryGaps = append(past.HistoryGaps, gap)
		}
	}
	past.Images = inventory.Filter(known, func(image catalogapi.Image) bool {
		return !periodOf(image).From.After(asked.To) && !endsBefore(periodOf(image), asked.From)
	})
	past.Verdict = inventory.DecidePastImages(len(past.Images), past.Gaps)
	return past
}

// gap adds a gap between two days, in some namespaces or else in all.
func (s *stubHistory) gap(kind catalogapi.HistoryGapKind, from, to int, namespaces ...string) {
	during := catalogapi.TimeRange{From: march(from), To: march(to)}
	s.gaps = append(s.gaps, catalogapi.HistoryGap{Kind: kind, TimeRange: during, Namespaces: namespaces})
}

// pastCase is a command and what it must print on either stream. A part that starts with ! must be absent.
type pastCase struct {
	args     string
	wantCode exitCode
	want     []string
}

func (s *stubHistory) check(t *testing.T, tests ...pastCase) {
	server := httptest.NewServer(s)
	defer server.Close()
	for _, tc := range tests {
		t.Run(tc.args, func(t *testing.T) {
			code, stdout, stderr := runAgainst(t, server, "", strings.Fields(tc.args)...)
			if code != tc.wantCode {
				t.Errorf("got %v, want %v\n%s", code, tc.wantCode, stderr)
			}
			expectParts(t, stderr+stdout, tc.want...)
		})
	}
}

// shopStory has a tag that moves twice, with a rolling update on 10 and 11 March and a gap on 20 and 21 March.
func shopStory() *stubHistory {
	s := &stubHistory{}
	s.gap(catalogapi.GapWatcherStopped, 20, 21)
	s.ran("default/shop/app", "team/shop:main", 1, days(2, 11))
	s.ran("prod/tool/app", "team/tool:1", 5, days(3, 4))
	s.ran("default/shop/app", "team/shop:main", 2, days(10, 15))
	s.ran("default/shop/app", "team/shop:main", 3, days(15, 0))
	s.scan("team/shop:main", 3, workloadOf("default", "shop", ""))
	return s
}
