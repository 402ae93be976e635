package cluster

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func requested(cluster, host, path string) hostPathUse {
	return hostPathUse{pool: poolKey{cluster: client.ObjectKey{Name: cluster}}, host: host, paths: []string{path}}
}

func existing(cluster, host, path string) hostPathUse {
	use := requested(cluster, host, path)
	use.exists = true
	return use
}

func TestAtMostOneClusterGetsADirectory(t *testing.T) {
	for _, tc := range []struct {
		name string
		uses hostPathUses
		// want holds the cluster and the host of each use that has no conflict.
		want []string
	}{
		{
			name: "other directories or hosts",
			uses: hostPathUses{existing("a", "1", "/x"), requested("b", "1", "/y"), requested("b", "2", "/x")},
			want: []string{"a1", "b1", "b2"},
		},
		{
			name: "a new pool inside a member's directory",
			uses: hostPathUses{existing("a", "1", "/y"), requested("b", "1", "/y/z")},
			want: []string{"a1"},
		},
		{name: "two new pools", uses: hostPathUses{requested("a", "1", "/x"), requested("b", "1", "/x/y")}},
		{name: "two members that exist", uses: hostPathUses{existing("a", "1", "/x"), existing("b", "1", "/x")}},
		{
			name: "a refused pool yields a new host, but gets one that only it selects",
			uses: hostPathUses{
				existing("a", "1", "/x"), requested("b", "1", "/x"),
				requested("a", "2", "/x"), requested("b", "2", "/x"),
				requested("b", "3", "/x"),
			},
			want: []string{"a1", "a2", "b3"},
		},
		{
			name: "a pool that a third cluster has refused yields too",
			uses: hostPathUses{
				existing("c", "1", "/x"), requested("b", "1", "/x"),
				requested("a", "2", "/x"), requested("b", "2", "/x"),
			},
			want: []string{"c1", "a2"},
		},
		{
			name: "two refused pools keep their members, and neither gets a new host",
			uses: hostPathUses{
				existing("a", "1", "/x"), requested("b", "1", "/x"),
				requested("a", "2", "/x"), existing("b", "2", "/x"),
				requested("a", "3", "/x"), requested("b", "3", "/x"),
			},
			want: []string{"a1", "b2"},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var got []string
			for _, use := range tc.uses {
				if tc.uses.conflictingCluster(use, tc.uses.refusedPools()) == "" {
					got = append(got, use.pool.cluster.Name+use.host)
				}
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("uses without a conflict (-want +got):\n%s", diff)
			}
		})
	}
}
