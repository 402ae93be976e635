package sbom

import (
	"fmt"
	"testing"
)

func TestDiff(t *testing.T) {
	npm := func(name, version string) Package {
		return Package{Name: name, Version: version, PURL: "pkg:npm/" + name + "@" + version}
	}
	got := Diff(
		[]Package{npm("gone", "1"), npm("same", "1"), npm("two", "1"), npm("two", "2"), {Name: "zlib", Version: "1", PURL: "pkg:deb/debian/zlib@1"}},
		[]Package{npm("same", "1"), npm("same", "1"), npm("two", "2"), npm("two", "3"), npm("zlib", "9"), {Name: "zlib", Version: "2", PURL: "pkg:deb/ubuntu/zlib@2"}},
	)
	if want := "[{removed gone npm [1] []} {changed two npm [1] [3]} {changed zlib deb [1] [2]} {added zlib npm [] [9]}]"; fmt.Sprint(got) != want {
		t.Errorf("got %v", got)
	}
}
