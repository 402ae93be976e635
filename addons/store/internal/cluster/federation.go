package cluster

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/secrets"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// remoteSite is the observed state of an entry of spec.remoteClusters.
type remoteSite struct {
	v1beta2.RemoteCluster
	peers  []admin.Peer
	layout admin.Layout
	// err is set if the site could not be queried.
	err error
}

// federate connects the cluster's nodes to those of the other sites, and sets the FederationReady condition.
// Connecting changes no role, so it also runs during a rollout.
func (s *scope) federate(ctx context.Context) *reasons.ConditionError {
	if len(s.cluster.Spec.RemoteClusters) == 0 {
		apimeta.RemoveStatusCondition(&s.cluster.Status.Conditions, v1beta2.ConditionFederationReady)
		return nil
	}

	sites := s.observeSites(ctx)
	layouts := []admin.Layout{ptr.Deref(s.state.Layout, admin.Layout{})}
	for _, site := range sites {
		layouts = append(layouts, site.layout)
		if site.err != nil || site.layout.Version > 0 {
			s.state.Federation.RemoteMayHaveLayout = true
		}
	}

	var wg sync.WaitGroup
	errs := make([]*reasons.ConditionError, len(sites))
	for i, site := range sites {
		wg.Go(func() { errs[i] = siteError(site.Name, s.joinSite(ctx, site, layouts)) })
	}
	wg.Wait()

	firstErr := cmp.Or(errs...)
	status.SetFromError(s.cluster, v1beta2.ConditionFederationReady, "Connected", firstErr)
	return firstErr
}

// siteError converts err into a condition error whose message names the site. It returns nil for nil.
func siteError(site string, err error) *reasons.ConditionError {
	if err == nil {
		return nil
	}
	named := *status.FromError(err)
	named.Message = "The remote cluster " + site + ": " + named.Message
	return &named
}

func (s *scope) observeSites(ctx context.Context) []*remoteSite {
	var wg sync.WaitGroup
	var sites []*remoteSite
	for _, remote := range s.cluster.Spec.RemoteClusters {
		site := &remoteSite{RemoteCluster: remote}
		sites = append(sites, site)
		wg.Go(func() { site.err = s.observeSite(ctx, site) })
	}
	wg.Wait()
	return sites
}

// observeSite fills in a site's peers and layout. It fails while this site's own layout is unknown, because
// the two layouts could not be compared.
func (s *scope) observeSite(ctx context.Context, site *remoteSite) error {
	if site.Connection.AdminTokenSecretRef == nil {
		return status.InvalidSpec("Set its connection.adminTokenSecretRef to a Secret with a token of that site. " +
			"The operator sends no token that the spec does not name.")
	}
	if s.state.CheckLayoutKnown() != nil {
		return status.Waiting("Waiting for this site's nodes to respond.")
	}

	tokenRef := secrets.RefWithDefaults(s.cluster, site.Connection.AdminTokenSecretRef, secrets.AdminTokenKey)
	token, err := secrets.Value(ctx, s.Writer, s.cluster.Namespace, tokenRef)
	if err != nil {
		return err
	}
	// A node reports its own public address. For its peers it reports the address that it dialed, which may
	// be private. Spreading the calls over the site's nodes reveals each public address in turn.
	garage := admin.Client{
		Endpoint:     strings.TrimRight(strings.TrimSpace(site.Connection.AdminAPIEndpoint), "/"),
		Token:        token,
		LoadBalanced: true,
	}

	ctx, cancel := context.WithTimeout(ctx, observeTimeout)
	defer cancel()
	view, err := garage.Status(ctx)
	if err != nil {
		return err
	}
	site.peers = view.Nodes
	site.layout, err = garage.Layout(ctx)
	return err
}

// joinSite connects to a site's nodes if that is safe. layouts holds the layouts of all sites.
func (s *scope) joinSite(ctx context.Context, site *remoteSite, layouts []admin.Layout) error {
	if site.err != nil {
		return site.err
	}

	// The response may have come from a new node of a site that does have a layout. Only that site can tell,
	// so that site has to initiate the connection.
	if s.state.HasLayout() && site.layout.Version == 0 {
		if s.isConnectedToZone(site.Zone) {
			return nil
		}
		return status.Waiting("It reports no layout, so it has to connect to this site, " +
			"either through its own remoteClusters or with garage node connect.")
	}

	if !plan.CanJoin(*s.state.Layout, site.layout, layouts) {
		return status.Failed(reasons.SeparateLayouts, "Two of the sites have layouts with no node in common. "+
			"Garage would keep only one of them, so the operator does not connect. Only an empty cluster can join.")
	}
	return s.dialSite(ctx, site)
}

func (s *scope) isConnectedToZone(zone string) bool {
	return slices.ContainsFunc(s.state.Layout.Roles, func(role admin.Role) bool {
		return role.Zone == zone && s.state.ConnectedTo(role.ID)
	})
}

// dialSite tells every local node to dial the site's nodes that it is not connected to. It returns the first failure.
func (s *scope) dialSite(ctx context.Context, site *remoteSite) error {
	type dial struct {
		member string
		peer   admin.Peer
	}
	var dials []dial
	for _, peer := range site.peers {
		if !peer.IsUp || s.state.NodeByID(peer.ID) != nil {
			continue
		}
		peer.Addr = cmp.Or(workload.TaggedAddress(site.layout, peer.ID), peer.Addr)
		for _, member := range s.disconnectedFrom(peer.ID) {
			dials = append(dials, dial{member: member, peer: peer})
		}
	}

	var wg sync.WaitGroup
	errs := make([]error, len(dials))
	for i, d := range dials {
		wg.Go(func() { errs[i] = s.dialRemotePeer(ctx, d.member, d.peer) })
	}
	wg.Wait()
	return cmp.Or(errs...)
}

func (s *scope) dialRemotePeer(ctx context.Context, member string, peer admin.Peer) error {
	if err := s.nodeClients[member].Connect(ctx, peer.ID+"@"+peer.Addr); err != nil {
		return status.Pending(reasons.ConnectFailed, "%s cannot connect to the site's node at %s. If this persists, "+
			"check that site's network.rpcPublicAddr, and that both sites have the same RPC secret.", member, peer.Addr)
	}
	return nil
}
