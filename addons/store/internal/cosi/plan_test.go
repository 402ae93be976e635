package cosi

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	cosiapi "github.com/stocktake-k8s/stocktake/addons/store/api/cosi"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

type (
	bucket = cosiapi.Bucket
	access = cosiapi.BucketAccess
)

func newBucket() *bucket {
	return &bucket{
		ObjectMeta: metav1.ObjectMeta{Name: "bc-1"},
		Spec: cosiapi.BucketSpec{
			DriverName:     DriverName,
			DeletionPolicy: cosiapi.DeletionDelete,
			Parameters:     map[string]string{"clusterRef": "garage"},
			BucketClaimRef: cosiapi.ClaimRef{Namespace: "team", Name: "data"},
		},
	}
}

func newAccess() *access {
	return &access{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "app", UID: "1"},
		Spec: cosiapi.BucketAccessSpec{
			Protocol:     "S3",
			BucketClaims: []cosiapi.ClaimAccess{{BucketClaimName: "data", AccessMode: "ReadOnly", AccessSecretName: "s3"}},
		},
		Status: cosiapi.BucketAccessStatus{
			DriverName:         DriverName,
			AuthenticationType: "Key",
			Parameters:         map[string]string{"clusterRef": "garage", "clusterNamespace": "release"},
		},
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one that contains %q", err, want)
	}
}

func TestAGarageBucketGetsTheClassesQuotasAndIsRetained(t *testing.T) {
	b := newBucket()
	b.Spec.Parameters["maxSize"] = "5Gi"
	b.Spec.Parameters["maxObjects"] = "7"
	want := v1beta1.GarageBucketSpec{
		ClusterRef:     v1beta1.Ref{Namespace: "release", Name: "garage"},
		GlobalAlias:    "bc-1",
		Quotas:         &v1beta1.Quotas{MaxSize: new(resource.MustParse("5Gi")), MaxObjects: new(int64(7))},
		DeletionPolicy: v1beta1.DeletionRetain,
	}
	got, err := garageBucketSpec(b, "release")
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestAnExistingBucketKeepsItsAliasAndItsQuotas(t *testing.T) {
	b := newBucket()
	b.Spec.ExistingBucketID = strings.Repeat("a", 64)
	got, err := garageBucketSpec(b, "release")
	if err != nil || got.BucketID != b.Spec.ExistingBucketID || got.GlobalAlias != "" || got.Quotas != nil {
		t.Errorf("got %+v and the error %v", got, err)
	}
}

func TestABucketIsRefusedByName(t *testing.T) {
	for want, change := range map[string]func(*bucket){
		"not supported: a, b.":  func(b *bucket) { b.Spec.Parameters = map[string]string{"b": "", "a": ""} },
		"clusterRef is missing": func(b *bucket) { b.Spec.Parameters = nil },
		`maxSize is "lots"`:     func(b *bucket) { b.Spec.Parameters["maxSize"] = "lots" },
		`maxSize is "-1Gi"`:     func(b *bucket) { b.Spec.Parameters["maxSize"] = "-1Gi" },
		`maxObjects is "1k"`:    func(b *bucket) { b.Spec.Parameters["maxObjects"] = "1k" },
		`maxObjects is "-1"`:    func(b *bucket) { b.Spec.Parameters["maxObjects"] = "-1" },
		"protocol GCS":          func(b *bucket) { b.Spec.Protocols = []string{"S3", "GCS"} },
		`"photos" is not`:       func(b *bucket) { b.Spec.ExistingBucketID = "photos" },
	} {
		b := newBucket()
		change(b)
		_, err := garageBucketSpec(b, "release")
		expectError(t, err, want)
	}
}

func TestAnAccessIsRefusedByName(t *testing.T) {
	for want, change := range map[string]func(*access){
		"authenticationType ServiceAccount": func(a *access) { a.Status.AuthenticationType = "ServiceAccount" },
		"protocol Azure":                    func(a *access) { a.Spec.Protocol = "Azure" },
		"not supported: maxSize.":           func(a *access) { a.Status.Parameters["maxSize"] = "1Gi" },
		"accessMode Owner":                  func(a *access) { a.Spec.BucketClaims[0].AccessMode = "Owner" },
		"issued the account GK1":            func(a *access) { a.Status.AccountID = "GK1" },
		"at most 100":                       func(a *access) { a.Spec.BucketClaims = make([]cosiapi.ClaimAccess, 101) },
		"accessSecretName s3": func(a *access) {
			a.Spec.BucketClaims = append(a.Spec.BucketClaims, a.Spec.BucketClaims[0])
		},
	} {
		a := newAccess()
		change(a)
		expectError(t, validateAccess(a), want)
	}
}

func TestAnAccessMayUseOnlyTheBucketOfItsOwnClaim(t *testing.T) {
	for name, c := range map[string]struct {
		change                func(*bucket)
		allowsNew, allowsKept bool
	}{
		"its own":           {change: func(*bucket) {}, allowsNew: true, allowsKept: true},
		"another namespace": {change: func(b *bucket) { b.Spec.BucketClaimRef.Namespace = "other" }},
		"another claim":     {change: func(b *bucket) { b.Spec.BucketClaimRef.Name = "other" }},
		"another driver":    {change: func(b *bucket) { b.Spec.DriverName = "other" }},
		"another cluster":   {change: func(b *bucket) { b.Spec.Parameters["clusterNamespace"] = "other" }},
		"being deleted":     {change: func(b *bucket) { b.DeletionTimestamp = &metav1.Time{} }, allowsKept: true},
		"its claim is being deleted": {
			change:     func(b *bucket) { b.Annotations = map[string]string{cosiapi.ClaimBeingDeletedAnnotation: ""} },
			allowsKept: true,
		},
	} {
		b := newBucket()
		c.change(b)
		state := accessState{access: newAccess(), buckets: map[string]*bucket{"data": b}, defaultNamespace: "release"}
		for isNew, want := range map[bool]bool{true: c.allowsNew, false: c.allowsKept} {
			state.isNew = isNew
			claims, err := state.allowedClaims()
			if (len(claims) == 1) != want || (err == nil) != want {
				t.Errorf("%s, new %t: got %d claims and the error %v", name, isNew, len(claims), err)
			}
		}
	}
}

func TestAnOverrideTakesAnAccessFromTheDriverUntilItIsDeleted(t *testing.T) {
	a := newAccess()
	a.Annotations = map[string]string{cosiapi.ManagementOverrideAnnotation: ""}
	if a.ManagedBy(DriverName) {
		t.Error("the driver manages an access that COSI's controller has taken back")
	}
	a.DeletionTimestamp = &metav1.Time{}
	if !a.ManagedBy(DriverName) {
		t.Error("the driver would not revoke a deleted access")
	}
}

func TestARepeatedErrorKeepsItsTime(t *testing.T) {
	var readiness cosiapi.Readiness
	for second, c := range []struct {
		message  string
		wantTime int64
	}{{"a", 0}, {"a", 0}, {"b", 2}} {
		setError(&readiness, status.Waiting("%s", c.message), metav1.Unix(int64(second), 0))
		if got := readiness.Error.Time.Unix(); got != c.wantTime {
			t.Errorf("error %d has the time %d, want %d", second, got, c.wantTime)
		}
	}
}
