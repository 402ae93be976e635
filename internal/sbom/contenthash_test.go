package sbom

import (
	"strings"
	"testing"
)

func TestContentHash(t *testing.T) {
	const (
		graph = `{"c":[{"bom-ref":"U1","name":"a"},{"bom-ref":"U2","name":"b"}],"d":[{"ref":"U1","on":["U2"]}]}`
		spdx3 = `[{"spdxId":"SPDXRef:License-1","l":"MIT"},{"spdxId":"SPDXRef:License-2","l":"GPL"},` +
			`{"spdxId":"SPDXRef:Set-1","m":["SPDXRef:License-1"]},{"spdxId":"SPDXRef:Set-2","m":["SPDXRef:License-2"]},` +
			`{"from":"a","to":"SPDXRef:Set-1"},{"from":"b","to":"SPDXRef:Set-2"}]`
	)
	swap := func(text, a, b string) string { return strings.NewReplacer(a, b, b, a).Replace(text) }
	uuids := strings.NewReplacer(
		"U1", "3e671687-395b-41f5-a30f-a58921a69b79",
		"U2", "0B1D7C8E-6F0A-4C1B-9D55-7E2F3A4B5C6D")

	tests := []struct {
		name, a, b string
		wantEqual  bool
	}{
		{name: "order and white space", a: `{"a":[1,2],"b":null}`, b: `{ "b":null, "a":[2,1] }`, wantEqual: true},
		{name: "escapes", a: `["<"]`, b: `["\u003c"]`, wantEqual: true},
		{name: "timestamps", a: `["2026-01-01T00:00:00Z"]`, b: `["2027-02-03T04:05:06.7+01:00"]`, wantEqual: true},
		{name: "serial numbers", a: `["urn:uuid:U1"]`, b: `["urn:uuid:U2"]`, wantEqual: true},
		{name: "namespaces", a: `["https://a.test/x-U1#p"]`, b: `["https://a.test/x-U2#p"]`, wantEqual: true},
		{name: "random bom-refs", a: graph, b: swap(graph, "U1", "U2"), wantEqual: true},
		{name: "numbered IDs", a: spdx3, b: swap(spdx3, "-1", "-2"), wantEqual: true},

		{name: "a dependency between random bom-refs", a: graph, b: swap(graph, `"a"`, `"b"`)},
		{name: "a licence behind two numbered IDs", a: spdx3, b: swap(spdx3, "MIT", "GPL")},
		{name: "the text around a UUID", a: `["a-U1"]`, b: `["b-U1"]`},
		{name: "a name that is a UUID", a: `{"name":"U1"}`, b: `{"name":"U2"}`},
		{name: "a version that is a time", a: `{"version":"2026-01-01T00:00:00Z"}`, b: `{"version":"2027-01-01T00:00:00Z"}`},
		{name: "values that change keys", a: `{"a":1,"b":2}`, b: `{"a":2,"b":1}`},
		{name: "values that change objects", a: `[{"a":1,"b":1},{"a":2,"b":2}]`, b: `[{"a":1,"b":2},{"a":2,"b":1}]`},
		{name: "a repeated element", a: `[1,1,2]`, b: `[1,2]`},
		{name: "a string for a number", a: `[1]`, b: `["1"]`},
		{name: "large numbers", a: `[9007199254740992]`, b: `[9007199254740993]`},
		{name: "an array for an object", a: `[]`, b: `{}`},
	}
	for _, tt := range tests {
		a, errA := ContentHash([]byte(uuids.Replace(tt.a)))
		b, errB := ContentHash([]byte(uuids.Replace(tt.b)))
		if errA != nil || errB != nil || (a == b) != tt.wantEqual {
			t.Errorf("%s: got %s (%v) and %s (%v), want equal: %t", tt.name, a, errA, b, errB, tt.wantEqual)
		}
	}
}

func TestContentHashRejectsWhatIsNotOneJSONDocument(t *testing.T) {
	for _, text := range []string{"", `{"a":`, `{} {}`, strings.Repeat("[", 1e5) + strings.Repeat("]", 1e5)} {
		if hash, err := ContentHash([]byte(text)); err == nil {
			t.Errorf("%.20q: got %s, want an error", text, hash)
		}
	}
}
