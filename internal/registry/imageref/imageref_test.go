package imageref

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var digest = "sha256:" + strings.Repeat("a", 64)

func TestParseNormalisesLikeKubelet(t *testing.T) {
	tests := []struct {
		text string
		// want is the zero Ref if the text is invalid.
		want Ref
	}{
		{text: "nginx", want: Ref{Repository: "docker.io/library/nginx", Tag: "latest"}},
		{text: " index.docker.io/team/app:1 ", want: Ref{Repository: "docker.io/team/app", Tag: "1"}},
		{text: "reg.test:5000/a@" + digest, want: Ref{Repository: "reg.test:5000/a", Digest: digest}},
		{text: "reg.test:5000/a:1.2@" + digest, want: Ref{Repository: "reg.test:5000/a", Tag: "1.2", Digest: digest}},
		{text: "Not An Image"},
		{text: ""},
	}
	for _, tt := range tests {
		got, err := Parse(tt.text)
		wantErr := tt.want == Ref{}
		if got != tt.want || (err != nil) != wantErr {
			t.Errorf("%q: got %+v and %v, want %+v", tt.text, got, err, tt.want)
		}
	}
}

func TestParseImageIDReadsEachRuntimesFormat(t *testing.T) {
	tests := []struct {
		id   string
		want Ref
	}{
		{id: "reg.test/a@" + digest, want: Ref{Repository: "reg.test/a", Digest: digest}},
		{id: "docker-pullable://nginx@" + digest, want: Ref{Repository: "docker.io/library/nginx", Digest: digest}},
		{id: "docker://" + digest, want: Ref{Digest: digest}},
		{id: digest, want: Ref{Digest: digest}},
		{id: "nginx:1"},
		{id: ""},
	}
	for _, tt := range tests {
		if got := ParseImageID(tt.id); got != tt.want {
			t.Errorf("%q: got %+v, want %+v", tt.id, got, tt.want)
		}
	}
}

func TestHashMatchesTheOriginalOperator(t *testing.T) {
	if got := Hash(" nginx:1.27.0\n"); got != "00baaee" {
		t.Errorf("got %s", got)
	}
}

func TestNormalisingTwiceChangesNothing(t *testing.T) {
	const (
		registry     = `((localhost|reg\.test|docker\.io)(:5000)?/)?`
		repository   = `([a-z]{1,3}/){0,2}[a-z]{1,3}`
		tagAndDigest = `(:[A-Za-z0-9][a-z.-]{0,3})?(@sha256:[0-9a-f]{64})?`
	)
	refs := rapid.StringMatching(registry + repository + tagAndDigest)
	rapid.Check(t, func(t *rapid.T) {
		first, err := Parse(refs.Draw(t, "ref"))
		if err != nil {
			t.Fatal(err)
		}
		if second, err := Parse(first.String()); second != first {
			t.Fatalf("%+v became %+v, %v", first, second, err)
		}
	})
}

func TestAPatternMatchesAnyEquivalentFormOfARef(t *testing.T) {
	tests := []struct {
		pattern string
		ref     string
		want    bool
	}{
		{pattern: "registry.k8s.io/*", ref: "registry.k8s.io/sig/pause:3", want: true},
		{pattern: "https://registry.k8s.io/", ref: "registry.k8s.io/pause", want: true},
		{pattern: "registry.k8s.io", ref: "registry.k8s.io/pause", want: true},
		{pattern: "registry.k8s.io/*", ref: "registry.k8s.io.test/pause", want: false},
		{pattern: "docker.io/*", ref: "nginx", want: true},
		{pattern: "docker.io/nginx", ref: "nginx:1", want: true},
		{pattern: "nginx", ref: "docker.io/library/nginx:1", want: true},
		{pattern: "nginx", ref: "reg.test/nginx:1", want: false},
		{pattern: "nginx", ref: "nginx-exporter", want: false},
		{pattern: "*:latest", ref: "reg.test/app", want: true},
		{pattern: "*/app:1.*", ref: "reg.test/app:1.2@" + digest, want: true},
		{pattern: "*@" + digest, ref: "reg.test/app@" + digest, want: true},
		{pattern: "ab*ba", ref: "aba", want: false},
		{pattern: "Not*", ref: "Not An Image", want: true},
	}
	for _, tt := range tests {
		pattern, err := ParsePattern(tt.pattern)
		if err != nil {
			t.Fatalf("%q: %v", tt.pattern, err)
		}
		if got := (Patterns{pattern}).Match(tt.ref); got != tt.want {
			t.Errorf("%q matches %q: got %t, want %t", tt.pattern, tt.ref, got, tt.want)
		}
	}
}
