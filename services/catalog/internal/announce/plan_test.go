package announce

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/exposure"
)

// step is one observation of a namespace, and the events that it must cause.
type step struct {
	// after is the time since the previous step.
	after time.Duration
	// has lists advisories as "ID=alias=alias". A leading ! means known exploited, and a leading - means excepted.
	has                []string
	incomplete, sample bool
	partly, older      bool
	terminating        bool
	want               string
}

func exposureOf(text string) *exposure.Exposure {
	names := strings.Split(strings.TrimLeft(text, "!-"), "=")
	advisory := &catalogapi.Advisory{ID: names[0], Aliases: names[1:]}
	return &exposure.Exposure{
		Name:           advisory.CommonName(),
		Advisories:     []*catalogapi.Advisory{advisory},
		KnownExploited: text[0] == '!',
		Excepted:       text[0] == '-',
	}
}

func summarize(notices []notice) string {
	var texts []string
	for _, n := range notices {
		kind := strings.TrimPrefix(string(n.kind), "vulnerability.")
		texts = append(texts, strings.TrimSpace(fmt.Sprint(kind, " ", n.data.Advisory, " ", n.data.Reason)))
	}
	return strings.Join(texts, ", ")
}

func has(advisories ...string) []string { return advisories }

var stories = map[string][]step{
	"an advisory is found once, resolved once, and found again": {
		{},
		{has: has("CVE-1"), want: "found CVE-1"},
		{has: has("!CVE-1")},
		{},
		{after: gracePeriod, want: "resolved CVE-1 Gone"},
		{after: gracePeriod},
		{has: has("CVE-1"), want: "found CVE-1"},
	},
	"the first database announces only what is exploited": {
		{has: has("CVE-1", "!CVE-2"), want: "found CVE-2"},
		{has: has("!CVE-2", "CVE-3"), want: "found CVE-3"},
		{after: gracePeriod, has: has("!CVE-2", "CVE-3"), want: "resolved CVE-1 Gone"},
	},
	"the baseline lasts until the view is complete": {
		{incomplete: true},
		{after: 2 * maxBaseline, incomplete: true, has: has("CVE-1")},
		{has: has("CVE-1", "CVE-2")},
		{incomplete: true, has: has("CVE-1", "CVE-2", "CVE-3"), want: "found CVE-3"},
	},
	"the baseline ends even if the view is never complete": {
		{incomplete: true},
		{incomplete: true, has: has("CVE-1")},
		{after: maxBaseline, incomplete: true, has: has("CVE-1", "CVE-2")},
		{after: time.Second, incomplete: true, has: has("CVE-1", "CVE-2", "CVE-3"), want: "found CVE-3"},
	},
	"the first full database is a baseline too, and a later sample resolves nothing": {
		{sample: true},
		{sample: true, has: has("CVE-1"), want: "found CVE-1"},
		{has: has("CVE-1", "CVE-2")},
		{sample: true},
		{sample: true, after: gracePeriod},
	},
	"an incomplete view resolves nothing, and restarts the grace period": {
		{has: has("CVE-1", "CVE-2")},
		{has: has("CVE-2")},
		{after: time.Hour, incomplete: true, has: has("-CVE-2")},
		{has: has("CVE-2")},
		{after: gracePeriod, has: has("CVE-2"), want: "resolved CVE-1 Gone"},
	},
	"deleting a namespace does not bring back what it excepted": {
		{has: has("-CVE-1", "CVE-2")},
		{terminating: true, has: has("CVE-1", "CVE-2")},
		{terminating: true},
		{terminating: true, after: gracePeriod, want: "resolved CVE-2 Gone"},
	},
	"an older database resolves nothing": {
		{has: has("CVE-1", "CVE-2")},
		{older: true},
		{older: true, after: gracePeriod},
		{has: has("CVE-1")},
		{after: gracePeriod, has: has("CVE-1"), want: "resolved CVE-2 Gone"},
	},
	"a narrowed scan resolves only what a narrow one found": {
		{has: has("CVE-1")},
		{partly: true, has: has("CVE-2"), want: "found CVE-2"},
		{partly: true},
		{partly: true, after: gracePeriod, want: "resolved CVE-2 Gone"},
		{},
		{after: gracePeriod, want: "resolved CVE-1 Gone"},
	},
	"a rollout that keeps the advisory is silent": {
		{has: has("CVE-1")},
		{},
		{after: gracePeriod - 1},
		{has: has("CVE-1")},
		{after: gracePeriod},
	},
	"an exception resolves an advisory until it expires": {
		{},
		{has: has("CVE-1", "-CVE-2"), want: "found CVE-1"},
		{has: has("-GHSA-a=CVE-1", "-CVE-2"), want: "resolved CVE-1 Excepted"},
		{has: has("CVE-1", "CVE-2"), want: "found CVE-1, found CVE-2"},
	},
	"an advisory that gains or loses a name is the same one": {
		{},
		{has: has("GHSA-a", "GO-1=GHSA-a", "GHSA-b=CVE-2"), want: "found GHSA-a, found CVE-2"},
		{has: has("GHSA-a=CVE-1", "GHSA-b")},
		{after: gracePeriod, has: has("GHSA-a=CVE-1", "GHSA-b")},
		{},
		{after: gracePeriod, want: "resolved CVE-2 Gone, resolved GHSA-a Gone"},
	},
	"two CVEs that share a name are two advisories": {
		{},
		{has: has("CVE-1=GHSA-a", "CVE-2=GHSA-a"), want: "found CVE-1, found CVE-2"},
	},
	"a bundle is announced even if one of its CVEs was, and keeps that one open": {
		{},
		{has: has("CVE-1"), want: "found CVE-1"},
		{has: has("ALAS-1=CVE-1=CVE-2"), want: "found ALAS-1"},
		{after: gracePeriod, has: has("ALAS-1=CVE-1=CVE-2", "CVE-2")},
	},
}

func TestWhichEventsEachChangeCauses(t *testing.T) {
	for name, steps := range stories {
		t.Run(name, func(t *testing.T) { play(t, steps) })
	}
}

func play(t *testing.T, steps []step) {
	l, seen := newLedger(), observation{namespace: "shop", now: time.Unix(1_800_000_000, 0)}
	for i, step := range steps {
		seen.now, seen.Complete, seen.Exposures = seen.now.Add(step.after), !step.incomplete, nil
		seen.database = &catalogapi.VulnerabilityDatabase{Sample: step.sample}
		seen.Terminating = step.terminating
		if seen.PartlyCovered = step.partly; !step.older {
			seen.database.Built.Time = seen.now
		}
		for _, text := range step.has {
			seen.Exposures = append(seen.Exposures, exposureOf(text))
		}

		p := decide(l, &seen)
		if diff := cmp.Diff(step.want, summarize(p.notices)); diff != "" {
			t.Fatalf("step %d (-want +got):\n%s", i, diff)
		}
		l.apply(p.rows)
		if rank := rankOf(seen.database); l.best.isBelow(rank) {
			l.best = rank
		}
		seen.absentSince = p.absentSince
		if again := decide(l, &seen); len(again.rows) > 0 {
			t.Fatalf("step %d: the same observation writes %s", i, again.rows)
		}
	}
}

func TestAnEventStaysSmallWhateverTheAdvisoryHolds(t *testing.T) {
	huge := strings.Repeat("<", 1<<20)
	e := exposureOf("GHSA-" + huge)
	e.Advisories[0].URL = huge
	for i := range 2000 {
		e.Advisories[0].Aliases = append(e.Advisories[0].Aliases, fmt.Sprint(i, huge[:1000]))
	}
	seen := &observation{namespace: "shop", database: &catalogapi.VulnerabilityDatabase{}}
	const natsMaxPayload = 1 << 20
	if size := len(found(seen, e, &announcement{Aliases: aliasesOf(e)}).encode("", seen.now)); size > natsMaxPayload/2 {
		t.Errorf("the event has %d bytes", size)
	}
}
