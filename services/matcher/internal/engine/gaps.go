package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// maxGapsOfKind limits a result, since each of an image's packages can have a gap.
const maxGapsOfKind = 10

// gaps collects an image's gaps, each once. Its zero value is empty.
type gaps struct {
	found  []catalogapi.MatchGap
	counts map[catalogapi.MatchGapKind]int
}

func (g *gaps) add(kind catalogapi.MatchGapKind, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	isSame := func(gap catalogapi.MatchGap) bool { return gap.Message == message }
	if g.counts[kind] > maxGapsOfKind || slices.ContainsFunc(g.found, isSame) {
		return
	}
	if g.counts == nil {
		g.counts = map[catalogapi.MatchGapKind]int{}
	}
	if g.counts[kind]++; g.counts[kind] > maxGapsOfKind {
		message = "Further packages could not be matched either."
	}
	g.found = append(g.found, catalogapi.MatchGap{Kind: kind, Message: message})
}

func (g *gaps) list() []catalogapi.MatchGap { return g.found }

// oneLine makes an error fit into a gap's message.
func oneLine(err error) string {
	return strings.Join(strings.Fields(cut(err.Error(), 300)), " ")
}
