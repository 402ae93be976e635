package catalogprobe

import (
	"context"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	fakecorev1 "k8s.io/client-go/kubernetes/typed/core/v1/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
)

// newMatcherSecret uses client-go's fake client, which stands in for the API server.
func newMatcherSecret() (*matcherSecret, *clienttesting.Fake) {
	api := &clienttesting.Fake{}
	tracker := clienttesting.NewObjectTracker(scheme.Scheme, scheme.Codecs.UniversalDecoder())
	api.AddReactor("*", "*", clienttesting.ObjectReaction(tracker))
	return &matcherSecret{Secret: Secret{
		Client:      (&fakecorev1.FakeCoreV1{Fake: api}).Secrets("stocktake"),
		MatcherName: "matcher",
		Owners:      func(context.Context) ([]metav1.OwnerReference, error) { return nil, nil },
	}}, api
}

func catalogWithKey(letter string) *jobspec.Catalog {
	return &jobspec.Catalog{Certificate: []byte("PEM"), SigningKey: []byte(strings.Repeat(letter, 16))}
}

func TestTheMatchersSecretFollowsTheCatalogsAndIsOtherwiseLeftAlone(t *testing.T) {
	m, api := newMatcherSecret()
	ctx, now := t.Context(), time.Now()
	for _, step := range []struct {
		name, key, wantVerbs string
		after                time.Duration
		deleted              bool
	}{
		{name: "at first", key: "a", wantVerbs: "get create"},
		{name: "at the next probe", key: "a", after: interval},
		{name: "later", key: "a", after: matcherInterval, wantVerbs: "get"},
		{name: "with a new key", key: "b", after: interval, wantVerbs: "get patch"},
		{name: "deleted", key: "b", after: matcherInterval, deleted: true, wantVerbs: "get create"},
	} {
		if step.deleted {
			testenv.Check(t, m.Client.Delete(ctx, m.MatcherName, metav1.DeleteOptions{}))
		}
		api.ClearActions()
		now = now.Add(step.after)
		m.keep(ctx, catalogWithKey(step.key), now)

		var verbs []string
		for _, action := range api.Actions() {
			verbs = append(verbs, action.GetVerb())
		}
		if got := strings.Join(verbs, " "); got != step.wantVerbs {
			t.Errorf("%s: got the requests %q, want %q", step.name, got, step.wantVerbs)
		}
		data := testenv.Must(m.Client.Get(ctx, m.MatcherName, metav1.GetOptions{}))(t).Data
		if len(data) != 2 || !matchapi.IsToken(string(data[catalogupload.TokenKey]), catalogWithKey(step.key).SigningKey) {
			t.Errorf("%s: the Secret has %q, want only the certificate and the current token", step.name, data)
		}
	}
}

func TestAUsersSecretOfTheSameNameIsNotOverwritten(t *testing.T) {
	m, _ := newMatcherSecret()
	theirs := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: m.MatcherName}, Data: map[string][]byte{"a": {1}}}
	testenv.Must(m.Client.Create(t.Context(), theirs, metav1.CreateOptions{}))(t)

	m.keep(t.Context(), catalogWithKey("a"), time.Now())
	data := testenv.Must(m.Client.Get(t.Context(), m.MatcherName, metav1.GetOptions{}))(t).Data
	if len(data) != 1 || m.lastError != errForeignSecret.Error() {
		t.Errorf("the Secret has %q, and the error is %q", data, m.lastError)
	}
}
