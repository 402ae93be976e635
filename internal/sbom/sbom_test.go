package sbom

import (
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

func TestLicensesAreSplitAtANDAndShowNoHash(t *testing.T) {
	hash := strings.Repeat("ab", 32)
	tests := []struct {
		expression string
		want       []string
	}{
		{expression: "MIT OR GPL-3.0-or-later", want: []string{"MIT OR GPL-3.0-or-later"}},
		{expression: "(A OR B) AND (C WITH D) AND A", want: []string{"A", "A OR B", "C WITH D"}},
		{expression: "A AND B OR C", want: []string{"A AND B OR C"}},
		{expression: "(A) OR (B)", want: []string{"(A) OR (B)"}},
		{expression: "sha256:" + hash, want: nil},
		{expression: "MIT AND LicenseRef-" + hash, want: []string{"MIT"}},
		{expression: "MIT OR LicenseRef-" + hash, want: []string{"MIT OR UNKNOWN"}},
		{expression: "NOASSERTION", want: nil},
		{expression: "LicenseRef-Proprietary", want: []string{"Proprietary"}},
		{expression: "GPL (>= 2)", want: []string{"GPL (>= 2)"}},
		{expression: "( AND AND )", want: []string{"AND AND"}},
	}
	for _, tt := range tests {
		if diff := cmp.Diff(tt.want, normalizeLicenses(tt.expression)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tt.expression, diff)
		}
	}
}

func TestTruncatedOrMalformedDocumentIsRejected(t *testing.T) {
	const (
		components = `[{"name":"a","licenses":7}]`
		valid      = `{"components":` + components + `,"other":{"a":[1]},"bomFormat":"CycloneDX","specVersion":"1.6"}`
	)
	packages := testenv.Must(Packages([]byte(valid+"\n"), kusari.FormatCycloneDX))(t)
	if len(packages) != 1 {
		t.Errorf("got the packages %v, want one", packages)
	}

	invalid := []string{valid + valid, valid + "]", "[]", strings.Replace(valid, components, `"none"`, 1)}
	for length := range len(valid) {
		invalid = append(invalid, valid[:length])
	}
	for _, text := range invalid {
		if _, err := Packages([]byte(text), kusari.FormatCycloneDX); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

// repeatingReader repeats a text without holding the result in memory, and measures the live heap when it ends.
type repeatingReader struct {
	text           string
	remainingBytes int
	heapAtEnd      uint64
}

func (r *repeatingReader) Read(buffer []byte) (int, error) {
	if r.remainingBytes == 0 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		r.heapAtEnd = stats.HeapAlloc
		return 0, io.EOF
	}

	offset := (len(r.text) - r.remainingBytes%len(r.text)) % len(r.text)
	count := copy(buffer, r.text[offset:])
	r.remainingBytes -= count
	return count, nil
}

// readWithFiles reads an SPDX document whose "files" array starts with a repeated text.
func readWithFiles(text string, repeats int) (heapBytes uint64, err error) {
	files := &repeatingReader{text: text, remainingBytes: repeats * len(text)}
	document := io.MultiReader(
		strings.NewReader(`{"spdxVersion":"SPDX-2.3","SPDXID":"a","files":[`),
		files,
		strings.NewReader(`{}]}`),
	)
	_, err = Read(document, kusari.FormatSPDX23)
	return files.heapAtEnd, err
}

func TestLargeDocumentIsNotHeldInMemory(t *testing.T) {
	file := `{"fileName":"` + strings.Repeat("a", 10_000) + `"},`
	heapBytes, err := readWithFiles(file, 8_000)
	testenv.Check(t, err)
	if heapBytes > 20<<20 {
		t.Errorf("reading 80 MB of files left %d bytes in use", heapBytes)
	}
}

func TestOversizedElementIsRejected(t *testing.T) {
	_, err := readWithFiles(strings.Repeat("1", 1<<20), 65)
	if err == nil || !strings.Contains(err.Error(), "over the limit") {
		t.Errorf("got %v, want an error about the limit", err)
	}
}
