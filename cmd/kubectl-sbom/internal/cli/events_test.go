package cli

import (
	"strings"
	"testing"
)

const (
	scanCompletedEvent = `{"type":"scan.completed","subject":"ops/all","data":{"scan":{"namespace":"ops"},"run":7,
		"result":"Succeeded","images":{"total":3,"scanned":2}}}`
	vulnerabilityFoundEvent = `{"type":"vulnerability.found","subject":"shop/CVE-2021-44228","data":{"namespace":"shop",
		"aliases":["GHSA-jfh8-c2jp-5v3q"],"severity":"Critical","knownExploited":true,"images":2,"owners":["payments"]}}`
	vulnerabilityResolvedEvent = `{"type":"vulnerability.resolved","subject":"shop/CVE-1","data":{"namespace":"shop",
		"severity":"Low","reason":"Excepted","sampleDatabase":true}}`
)

func TestEachKindOfEventIsOneLine(t *testing.T) {
	const found = "vulnerability.found  shop/CVE-2021-44228  Critical, known exploited, 2 images, owned by payments"
	tests := []struct {
		event, want string
		wide        bool
	}{
		{event: scanCompletedEvent, want: "scan.completed  ops/all  run 7  Succeeded (2 of 3 scanned)"},
		{event: vulnerabilityFoundEvent, want: found},
		{event: vulnerabilityFoundEvent, wide: true, want: found + ", also GHSA-jfh8-c2jp-5v3q"},
		{event: vulnerabilityResolvedEvent, want: "vulnerability.resolved  shop/CVE-1  Excepted, from a sample database"},
	}
	for _, test := range tests {
		line, err := eventLine([]byte(test.event), test.wide)
		if _, got, _ := strings.Cut(line, "  "); err != nil || got != test.want {
			t.Errorf("got %q and %v, want %q", got, err, test.want)
		}
	}
}

func TestAVulnerabilityEventConcernsOnlyItsNamespace(t *testing.T) {
	if event := []byte(vulnerabilityFoundEvent); !concernsNamespace(event, "shop") || concernsNamespace(event, "ops") {
		t.Error("the event must concern shop, and not ops")
	}
}
