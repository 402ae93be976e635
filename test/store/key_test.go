package store

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
)

func TestAKeyHasExactlyTheRightsThatAreAskedFor(t *testing.T) {
	t.Parallel()
	s := newSite(t).home()
	bucket, key := s.bucket("files", ""), s.key("app", "bucketPermissions: [{bucketRef: {name: files}, read: true}, {globalAlias: "+garage.Bucket+", write: true}]")
	store := s.s3(key)
	refused(t, store.Put(t.Context(), "files", "a", nil), "AccessDenied")
	testenv.Check(t, store.Put(t.Context(), garage.Bucket, "a", nil))

	testenv.Check(t, cluster.Merge(t, bucket, "keyPermissions: [{keyRef: {name: app}, write: true}]"))
	cluster.AwaitReady(t, bucket)
	testenv.Check(t, store.Put(t.Context(), "files", "a", nil))
	testenv.Must(store.Read(t.Context(), "files", "a"))(t)

	testenv.Check(t, cluster.Merge(t, key, "bucketPermissions: null"))
	cluster.AwaitReady(t, key)
	_, err := store.Read(t.Context(), "files", "a")
	refused(t, err, "AccessDenied")
	refused(t, store.Put(t.Context(), garage.Bucket, "a", nil), "AccessDenied")
	testenv.Check(t, store.Put(t.Context(), "files", "a", nil))

	testenv.Check(t, cluster.Merge(t, key, "expiresAt: '2020-01-01T01:00:00.5+01:00'"))
	cluster.AwaitReason(t, key, "KeyExpired", "")
	refused(t, store.Put(t.Context(), "files", "a", nil), "403")
	testenv.Check(t, cluster.Merge(t, key, "expiresAt: null"))
	testenv.Check(t, s.s3(key).Put(t.Context(), "files", "a", nil))

	cluster.Remove(t, key)
	cluster.AwaitGone(t, key)
	refused(t, store.Put(t.Context(), "files", "a", nil), "403")
}

func TestAKeysSecret(t *testing.T) {
	t.Parallel()
	s := newSite(t).home()
	key := s.key("app", "")
	cluster.AwaitReady(t, key)
	first := cluster.Secret(t, s.namespace, "app")
	if got := strings.Join(slices.Sorted(maps.Keys(first)), " "); got != "access-key-id endpoint host region scheme secret-access-key" || first["endpoint"] != first["scheme"]+"://"+first["host"] {
		t.Errorf("it holds %v", first)
	}

	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "app"}}
	cluster.Remove(t, secret)
	testenv.Eventually(t, func() error { return cluster.Get(t.Context(), client.ObjectKeyFromObject(secret), secret) })
	if restored := cluster.Secret(t, s.namespace, "app"); !maps.Equal(restored, first) {
		t.Errorf("it came back as %v", restored)
	}

	testenv.Check(t, cluster.Merge(t, key, "secretTemplate: {name: moved, secretAccessKeyKey: KEY, additionalData: {bucket: files}}"))
	cluster.AwaitReady(t, key)
	cluster.AwaitGone(t, secret)
	if moved := cluster.Secret(t, s.namespace, "moved"); moved["KEY"] != first["secret-access-key"] || moved["bucket"] != "files" || len(moved) != 7 {
		t.Errorf("it holds %v", moved)
	}

	testenv.Check(t, cluster.Merge(t, key, "secretTemplate: {additionalData: {KEY: other}}"))
	cluster.AwaitReason(t, key, "InvalidSpec", `two values under "KEY"`)
	cluster.AwaitReason(t, s.key("admin", ""), "NameTaken", "Secret admin")
	if kept := cluster.Secret(t, s.namespace, "admin"); len(kept) != 1 {
		t.Errorf("somebody else's Secret became %v", kept)
	}

	s.ask(garage.AdminToken, "DeleteKey?id="+key.Status.AccessKeyID, "{}", nil)
	cluster.AwaitReason(t, key, "KeyNotFound", key.Status.AccessKeyID)
}

func TestAnImportedKeyNeedsItsSecretAndKeepsItsRights(t *testing.T) {
	t.Parallel()
	s := newSite(t).home()
	inline := func(secret string) string {
		return fmt.Sprintf("importKey: {accessKeyId: %s, secretAccessKey: '%s'}", garage.KeyID, secret)
	}
	guess := s.key("guess", inline(strings.Repeat("a", 64)))
	cluster.AwaitReason(t, guess, "KeyTaken", "another secret")
	cluster.Remove(t, guess)
	cluster.AwaitGone(t, guess)

	cluster.Add(t, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "old"}, StringData: map[string]string{"id": garage.KeyID + "\n", "secret-access-key": garage.KeySecret}})
	testenv.Check(t, s.s3(s.key("imported", "importKey: {secretRef: {name: old}, accessKeyIdKey: id}")).Put(t.Context(), garage.Bucket, "a", nil))
	cluster.AwaitReason(t, s.key("twice", inline(garage.KeySecret)), "KeyTaken", "imported")
	cluster.AwaitReason(t, s.key("far", "importKey: {secretRef: {name: old, namespace: default}}"), "ReferenceNotGranted", "no grant changes that")
	cluster.AwaitReason(t, s.key("aws", "importKey: {accessKeyId: AKIA, secretAccessKey: hush}"), "AdminAPIRefused", "not a valid Garage key ID")
}

func TestAnAdminTokenWorksUntilItIsDeleted(t *testing.T) {
	t.Parallel()
	s := newSite(t).home()
	token := s.token("tool")
	cluster.AwaitReady(t, token)
	secret := cluster.Secret(t, s.namespace, "tool")
	if status := s.ask(secret["admin-token"], "ListBuckets", "", nil); status != http.StatusOK || secret["admin-endpoint"] != s.cluster.Status.Endpoints.Admin {
		t.Errorf("got %d with %v", status, secret)
	}
	cluster.Remove(t, token)
	cluster.AwaitGone(t, token)
	if status := s.ask(secret["admin-token"], "ListBuckets", "", nil); status != http.StatusForbidden {
		t.Errorf("got %d", status)
	}
}

func TestAnExternalClusterOutlastsWhatHasToBeRevoked(t *testing.T) {
	t.Parallel()
	s := newSite(t).home()
	bucket, key, token := s.bucket("files", ""), s.key("app", ""), s.token("tool")
	cluster.AwaitReady(t, bucket, key, token)
	cluster.Remove(t, s.cluster)
	cluster.AwaitReason(t, s.cluster, "InUse", "GarageKey "+s.namespace+"/app")
	testenv.Check(t, cluster.Has(t, s.cluster, v1beta2.ConditionClusterHealthy, "Healthy", ""))
	cluster.Remove(t, bucket)
	cluster.Remove(t, key)
	cluster.Remove(t, token)
	cluster.AwaitGone(t, s.cluster)
	if left := s.count("ListBuckets") + s.count("ListKeys") + s.count("ListAdminTokens"); left != 0 {
		t.Errorf("%d are left in Garage", left)
	}
}
