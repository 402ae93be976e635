package fetch

import (
	"net/url"
	"testing"
)

func TestTheHighestMatchingVersionIsSelected(t *testing.T) {
	available := []string{"1.0.0", "1.10.0", "1.9.0", "v2.0.0", "3.0.0-rc.1+b7", "nightly"}

	for _, tc := range []struct{ name, wanted, want string }{
		{name: "an exact version", wanted: "1.9.0", want: "1.9.0"},
		{name: "a range is compared numerically", wanted: "1.x", want: "1.10.0"},
		{name: "the default skips prereleases and keeps the prefix", wanted: "", want: "v2.0.0"},
		{name: "an exact prerelease", wanted: "3.0.0-rc.1+b7", want: "3.0.0-rc.1+b7"},
		{name: "an exact name that is not semver", wanted: "nightly", want: "nightly"},
		{name: "no match", wanted: "4.x"},
		{name: "an invalid range", wanted: "newest"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := selectVersion(available, tc.wanted); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestTheChartNameIsAppendedToAnOCIPathOnlyOnce(t *testing.T) {
	for _, tc := range []struct{ path, name string }{
		{path: "/charts", name: "web"},
		{path: "/charts/web/", name: "web"},
		{path: "/charts/web"},
	} {
		got := ociRepository(&url.URL{Host: "registry.test", Path: tc.path}, tc.name)
		if want := "registry.test/charts/web"; got != want {
			t.Errorf("%+v: got %s, want %s", tc, got, want)
		}
	}
}
