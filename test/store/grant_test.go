package store

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

const notGranted = "ReferenceNotGranted"

func awaitUsers(t *testing.T, grant *v1beta1.GarageReferenceGrant, want string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		cluster.AwaitReady(t, grant)
		var got string
		for _, user := range grant.Status.InUseBy {
			got += user.Kind + "/" + user.Name + " "
		}
		if got != want || grant.Status.UserCount != len(grant.Status.InUseBy) {
			return fmt.Errorf("it is in use by %d, %q; want %q", grant.Status.UserCount, got, want)
		}
		return nil
	})
}

func TestAReferenceToAnotherNamespaceNeedsAGrant(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	home, guest := s.home(), s.guest()
	home.bucket("files", "")
	shared := fmt.Sprintf("{bucketRef: {name: files, namespace: %s}, read: true, write: true}", home.namespace)
	key, bucket := guest.key("app", "bucketPermissions: ["+shared+"]"), guest.bucket("own", "")
	cluster.AwaitReason(t, key, notGranted, "to {kind: GarageCluster, name: garage}")

	// These are in the wrong namespace, and for the wrong name.
	guest.grant("self", "from: [{kind: GarageKey, namespace: "+guest.namespace+"}]")
	grant := home.grant("keys", "from: [{kind: GarageKey, namespace: "+guest.namespace+"}], to: [{kind: GarageCluster, name: other}]")
	awaitUsers(t, grant, "")
	testenv.Check(t, cluster.Merge(t, grant, "to: [{kind: GarageCluster}]"))
	cluster.AwaitReason(t, key, notGranted, "to {kind: GarageBucket, name: files}")
	testenv.Check(t, cluster.Merge(t, grant, "to: null"))
	store := s.s3(key)
	testenv.Check(t, store.Put(t.Context(), "files", "a", nil))
	awaitUsers(t, grant, "GarageKey/app ")
	cluster.AwaitReason(t, bucket, notGranted, "from {kind: GarageBucket")

	// What was issued stays, and nothing more is.
	cluster.Remove(t, grant)
	cluster.AwaitReason(t, key, notGranted, "")
	testenv.Check(t, store.Put(t.Context(), "files", "a", nil))
	cluster.Remove(t, key)
	cluster.AwaitGone(t, key)
	refused(t, store.Put(t.Context(), "files", "a", nil), "403")
}

func TestASelectorFollowsTheLabelsAndNeverCoversTokensOrNodes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	home, guest := s.home(), s.guest()
	selector := "namespaceSelector: {matchExpressions: [{key: team, operator: In, values: [" + guest.namespace + "]}]}"
	grant := home.grant("teams", "from: [{kind: GarageBucket, "+selector+"}, {kind: GarageAdminToken, "+selector+"}]")
	key, bucket := home.key("reader", ""), guest.bucket("files", "keyPermissions: [{keyRef: {name: reader, namespace: "+home.namespace+"}, write: true}]")
	cluster.AwaitReason(t, bucket, notGranted, "GarageCluster")

	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: guest.namespace}}
	cluster.Edit(t, namespace, func() { namespace.Labels["team"] = guest.namespace })
	cluster.AwaitReason(t, bucket, notGranted, "to {kind: GarageKey, name: reader}")
	refused(t, s.s3(key).Put(t.Context(), "files", "a", nil), "AccessDenied")
	testenv.Check(t, cluster.Merge(t, grant, "to: [{kind: GarageCluster}, {kind: GarageKey}]"))
	cluster.AwaitReady(t, bucket)
	testenv.Check(t, s.s3(key).Put(t.Context(), "files", "a", nil))

	cluster.AwaitReason(t, guest.token("admin"), notGranted, "no grant changes that")
	cluster.AwaitReason(t, harness.Garage[v1beta1.GarageNode](t, cluster.Cluster, guest.namespace, "node", guest.spec("zone: a, capacity: 1Gi")), notGranted, "no grant changes that")
	awaitUsers(t, grant, "GarageBucket/files ")

	cluster.Edit(t, namespace, func() { delete(namespace.Labels, "team") })
	cluster.AwaitReason(t, bucket, notGranted, "GarageCluster")
	awaitUsers(t, grant, "")
	testenv.Check(t, cluster.Merge(t, grant, "from: [{kind: GarageKey, namespaceSelector: {matchExpressions: [{key: a, operator: Near}]}}]"))
	cluster.AwaitReason(t, grant, "InvalidSpec", "Near")
}

func TestAnAliasOrAnIDIsNoWayAroundAGrant(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	home, guest, neighbour := s.home(), s.guest(), s.guest()
	from := "from: [{kind: GarageKey, namespaceSelector: {}}, {kind: GarageBucket, namespaceSelector: {}}]"
	home.grant("all", from)
	theirs := neighbour.bucket("theirs", "")
	cluster.AwaitReady(t, theirs)
	var bare struct{ ID string }
	s.ask(garage.AdminToken, "GetBucketInfo?globalAlias="+garage.Bucket, "", &bare)

	cluster.AwaitReason(t, guest.key("alias", "bucketPermissions: [{globalAlias: theirs, read: true}]"), notGranted, neighbour.namespace)
	cluster.AwaitReason(t, guest.key("id", "bucketPermissions: [{bucketId: '"+theirs.Status.BucketID+"', read: true}]"), notGranted, neighbour.namespace)
	key, attached := guest.key("bare", "bucketPermissions: [{globalAlias: "+garage.Bucket+", write: true}]"), guest.bucket("attached", "deletionPolicy: Retain, bucketId: '"+bare.ID+"'")
	cluster.AwaitReason(t, key, notGranted, bare.ID)
	cluster.AwaitReason(t, attached, notGranted, bare.ID)

	named := home.grant("named", from+", to: [{kind: GarageBucket, name: '"+bare.ID+"'}]")
	cluster.AwaitReady(t, attached)
	testenv.Check(t, s.s3(key).Put(t.Context(), garage.Bucket, "a", nil))
	awaitUsers(t, named, "GarageBucket/attached ")

	// Attaching does not make it the guest's for good.
	testenv.Check(t, cluster.Merge(t, attached, "bucketId: null, globalAlias: "+garage.Bucket))
	cluster.Remove(t, named)
	cluster.AwaitReason(t, attached, notGranted, bare.ID)
	cluster.AwaitReason(t, guest.key("later", "bucketPermissions: [{bucketRef: {name: attached}, read: true}]"), notGranted, bare.ID)
}
