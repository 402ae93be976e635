package imageref

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var digest = "sha256:" + strings.Repeat("a", 64)

func TestParse(t *testing.T) {
	for text, want := range map[string]Ref{
		"nginx":                         {Repository: "docker.io/library/nginx", Tag: "latest"},
		" index.docker.io/team/app:1 ":  {Repository: "docker.io/team/app", Tag: "1"},
		"reg.test:5000/a@" + digest:     {Repository: "reg.test:5000/a", Digest: digest},
		"reg.test:5000/a:1.2@" + digest: {Repository: "reg.test:5000/a", Tag: "1.2", Digest: digest},
		"Not An Image":                  {},
		"":                              {},
	} {
		if got, err := Parse(text); got != want || (err != nil) != (want == Ref{}) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestParseImageID(t *testing.T) {
	for id, want := range map[string]Ref{
		"reg.test/a@" + digest:              {Repository: "reg.test/a", Digest: digest},
		"docker-pullable://nginx@" + digest: {Repository: "docker.io/library/nginx", Digest: digest},
		"docker://" + digest:                {Digest: digest},
		digest:                              {Digest: digest},
		"nginx:1":                           {},
		"":                                  {},
	} {
		if got := ParseImageID(id); got != want {
			t.Errorf("%q: got %+v, want %+v", id, got, want)
		}
	}
}

func TestHashMatchesTheOriginalOperator(t *testing.T) {
	if got := Hash(" nginx:1.27.0\n"); got != "00baaee" {
		t.Errorf("got %s", got)
	}
}

func TestNormalisingTwiceChangesNothing(t *testing.T) {
	refs := rapid.StringMatching(`((localhost|reg\.test|docker\.io)(:5000)?/)?([a-z]{1,3}/){0,2}[a-z]{1,3}(:[A-Za-z0-9][a-z.-]{0,3})?(@sha256:[0-9a-f]{64})?`)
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

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, ref string
		want         bool
	}{
		{"registry.k8s.io/*", "registry.k8s.io/sig/pause:3", true},
		{"https://registry.k8s.io/", "registry.k8s.io/pause", true},
		{"registry.k8s.io", "registry.k8s.io/pause", true},
		{"registry.k8s.io/*", "registry.k8s.io.test/pause", false},
		{"docker.io/*", "nginx", true},
		{"docker.io/nginx", "nginx:1", true},
		{"nginx", "docker.io/library/nginx:1", true},
		{"nginx", "reg.test/nginx:1", false},
		{"nginx", "nginx-exporter", false},
		{"*:latest", "reg.test/app", true},
		{"*/app:1.*", "reg.test/app:1.2@" + digest, true},
		{"*@" + digest, "reg.test/app@" + digest, true},
		{"ab*ba", "aba", false},
		{"Not*", "Not An Image", true},
	} {
		if pattern, err := ParsePattern(c.pattern); err != nil || (Patterns{pattern}).Match(c.ref) != c.want {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
