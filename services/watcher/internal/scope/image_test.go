package scope

import (
	"testing"
	"time"
)

func TestContainersAreGroupedByDigestAndPlatform(t *testing.T) {
	imported := "docker.io/library/import-2026-06-03@" + digestA
	pinned := "reg.test:5000/a@" + digestA
	pinnedWithTag := "reg.test:5000/a:1.2@" + digestA

	tests := []struct {
		name    string
		cluster fakeCluster
		want    []image
	}{
		{
			name:    "two tags of one digest are one image",
			cluster: fakeCluster{pod(app+":1", appAtA), pod(app+":2", appAtA)},
			want:    []image{{Refs: refs(app+":1", app+":2"), Digest: digestA}},
		},
		{
			name:    "one tag at two digests is two images",
			cluster: fakeCluster{pod(app, appAtA), pod(app, appAtB)},
			want:    []image{{Refs: refs(app), Digest: digestA}, {Refs: refs(app), Digest: digestB}},
		},
		{
			name:    "one digest on two architectures is two images",
			cluster: fakeCluster{pod(app, appAtA), pod(app, appAtA, onNode("arm64"))},
			want: []image{
				{Refs: refs(app), Digest: digestA},
				{Refs: refs(app), Digest: digestA, Platform: "linux/arm64"},
			},
		},
		{
			name:    "an imageID may have a scheme",
			cluster: fakeCluster{pod(app, "docker-pullable://"+appAtA)},
			want:    []image{{Refs: refs(app), Digest: digestA}},
		},
		{
			name:    "an imageID without a repository is a config digest",
			cluster: fakeCluster{pod(app, digestB)},
			want:    []image{{Refs: refs(app), Digest: digestB, ConfigDigest: true}},
		},
		{
			name:    "an imageID in another repository is an alias",
			cluster: fakeCluster{pod("reg.test/mine", appAtA)},
			want:    []image{{Refs: refs("reg.test/mine"), Digest: digestA, Aliases: []string{app}}},
		},
		{
			name:    "a pinned digest is one image with and without a tag",
			cluster: fakeCluster{pod(pinned, ""), pod(pinnedWithTag, pinned)},
			want:    []image{{Refs: refs(pinnedWithTag, pinned), Digest: digestA}},
		},
		{
			name:    "an imported archive that is never pulled cannot be scanned",
			cluster: fakeCluster{pod("app", imported, neverPull)},
			want:    []image{{Refs: refs("app"), Digest: digestA, SideLoaded: true, Problem: "NotPullable"}},
		},
		{
			name:    "an imported archive may be in a registry too",
			cluster: fakeCluster{pod("app", imported)},
			want:    []image{{Refs: refs("app"), Digest: digestA, SideLoaded: true}},
		},
		{
			name:    "an imported archive can be scanned if another pod pulled it",
			cluster: fakeCluster{pod(app, imported, neverPull), pod(app, appAtA)},
			want:    []image{{Refs: refs(app), Digest: digestA}},
		},
		{
			name:    "an invalid ref does not affect other images",
			cluster: fakeCluster{pod("Bad Ref", ""), pod(app, appAtA)},
			want:    []image{{Refs: refs("Bad Ref"), Problem: "NotPullable"}, {Refs: refs(app), Digest: digestA}},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			scope := resolve(tt.cluster, time.Minute)
			checkImages(t, scope, tt.want)
			if scope.Unresolved != 0 {
				t.Errorf("%d refs are unresolved", scope.Unresolved)
			}
		})
	}
}
