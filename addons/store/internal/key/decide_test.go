package key

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
)

func TestDecide(t *testing.T) {
	type rights = v1beta1.Rights
	none, read, write, all := rights{}, rights{Read: true}, rights{Write: true}, rights{Read: true, Write: true}
	const offer = grant.ViaBucketPrefix + "ns/b"
	via := func(name string, r rights) v1beta1.Access { return v1beta1.Access{Via: name, BucketID: "b", Rights: r} }
	for name, c := range map[string]struct {
		wishes      []wish
		before      []v1beta1.Access
		held        rights
		retained    bool
		allow, deny rights
	}{
		"both sides add up":                      {wishes: []wish{{via("own", read), true}, {via(offer, write), true}}, allow: all},
		"what is held is not written again":      {wishes: []wish{{via("own", all), true}}, held: all},
		"a right given by hand is taken back":    {wishes: []wish{{via("own", read), true}}, held: all, deny: write},
		"another bucket is left alone":           {held: all},
		"a removed entry is revoked":             {before: []v1beta1.Access{via("own", all)}, held: all, deny: all},
		"so is one that a crash left unfinished": {before: []v1beta1.Access{via("pending", none)}, held: read, deny: read},
		"a lost grant revokes nothing":           {wishes: []wish{{via("own", all), false}}, before: []v1beta1.Access{via("own", all)}, held: all},
		"nor does it give more":                  {wishes: []wish{{via("own", all), false}}, before: []v1beta1.Access{via("own", read)}, held: read},
		"nor give again":                         {wishes: []wish{{via("own", all), false}}, before: []v1beta1.Access{via("own", all)}},
		"but it can be narrowed":                 {wishes: []wish{{via("own", read), false}}, before: []v1beta1.Access{via("own", all)}, held: all, deny: write},
		"a retained bucket keeps its offer":      {before: []v1beta1.Access{via(offer, all)}, held: all, retained: true},
		"a withdrawn offer is revoked":           {before: []v1beta1.Access{via(offer, all)}, held: all, deny: all},
	} {
		t.Run(name, func(t *testing.T) {
			hasObject := func(string) bool { return !c.retained }
			after, got := decide(c.wishes, c.before, map[string]rights{"b": c.held}, hasObject)
			var want []change
			if c.allow != none || c.deny != none {
				want = []change{{bucket: "b", allow: c.allow, deny: c.deny}}
			}
			if diff := cmp.Diff(want, got, cmp.AllowUnexported(change{})); diff != "" {
				t.Error(diff)
			}
			held := map[string]rights{"b": without(either(c.held, c.allow), c.deny)}
			if again, more := decide(c.wishes, after, held, hasObject); len(more) > 0 || !cmp.Equal(again, after) {
				t.Errorf("a second pass goes from %v to %v, by %v", after, again, more)
			}
		})
	}
}
