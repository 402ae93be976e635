package cluster

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	conditions "k8s.io/apimachinery/pkg/api/meta"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/reach"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

// federate connects the nodes to those of the other sites. That changes no role, so it goes on during a rollout.
func (p *pass) federate(ctx context.Context) *settle.Finding {
	remotes := p.cluster.Spec.RemoteClusters
	if len(remotes) == 0 {
		conditions.RemoveStatusCondition(&p.cluster.Status.Conditions, v1beta2.ConditionFederationReady)
		return nil
	}
	sites := make([]site, len(remotes))
	var all sync.WaitGroup
	for i, remote := range remotes {
		all.Go(func() { sites[i].err = p.ask(ctx, remote, &sites[i]) })
	}
	all.Wait()
	layouts := []admin.Layout{*cmp.Or(p.world.Layout, &admin.Layout{})}
	for _, site := range sites {
		layouts = append(layouts, site.layout)
		p.world.Federation.MayHaveLayout = p.world.Federation.MayHaveLayout || site.err != nil || site.layout.Version > 0
	}
	findings := make([]*settle.Finding, len(remotes))
	for i, remote := range remotes {
		all.Go(func() {
			if found := settle.Classify(p.join(ctx, remote.Zone, sites[i], layouts)); found != nil {
				findings[i] = &settle.Finding{Phase: found.Phase, Reason: found.Reason, Message: "The remote cluster " + remote.Name + ": " + found.Message}
			}
		})
	}
	all.Wait()
	finding := cmp.Or(findings...)
	settle.Hold(p.cluster, v1beta2.ConditionFederationReady, "Connected", finding)
	return finding
}

// site is what a remote cluster has answered, or why it has not.
type site struct {
	status admin.Status
	layout admin.Layout
	err    error
}

func (p *pass) ask(ctx context.Context, remote v1beta2.RemoteCluster, answer *site) error {
	if p.world.Layout == nil || p.layoutUnseen() {
		return settle.Wait(plan.ReasonWaiting, "Waiting for this site's nodes to answer.")
	}
	token, err := reach.Value(ctx, p.Writer, p.cluster.Namespace, reach.Ref(p.cluster, cmp.Or(remote.Connection.AdminTokenSecretRef, p.cluster.Spec.Admin.AdminTokenSecretRef), reach.AdminToken))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// A node gives its own public address, but for its neighbours the one that it dialled, which may be private.
	garage := admin.Client{Endpoint: strings.TrimRight(strings.TrimSpace(remote.Connection.AdminAPIEndpoint), "/"), Token: token, Roam: true}
	if answer.status, err = garage.Status(ctx); err == nil {
		answer.layout, err = garage.Layout(ctx)
	}
	return err
}

func (p *pass) join(ctx context.Context, zone string, remote site, layouts []admin.Layout) error {
	if remote.err != nil {
		return remote.err
	} else if ours := p.world.Layout; ours.Version > 0 && remote.layout.Version == 0 {
		// That may be a new node of a site that has a layout. Only the site itself knows, so it has to make the connection.
		if slices.ContainsFunc(ours.Roles, func(role admin.Role) bool { return role.Zone == zone && p.world.Seen(role.ID) }) {
			return nil
		}
		return settle.Wait(plan.ReasonWaiting, "It tells of no layout, so it has to connect to this site: by its own remoteClusters, or with garage node connect.")
	} else if !plan.Joinable(*p.world.Layout, remote.layout, layouts) {
		return settle.Refuse(reasonSeparate, "Two of the sites have layouts with no node in common. Garage would keep only one, so this site is not connected. Only an empty cluster can join.")
	}
	var (
		all      sync.WaitGroup
		failures = make([]error, len(remote.status.Nodes)*len(p.world.Nodes))
	)
	for i, peer := range remote.status.Nodes {
		ours := slices.ContainsFunc(p.world.Nodes, func(node plan.Node) bool { return node.ID == peer.ID })
		for j, node := range p.world.Nodes {
			if !ours && peer.IsUp && node.View != nil && !node.View.Sees(peer.ID) {
				all.Go(func() {
					if err := p.clients[node.Name].Connect(ctx, peer.ID+"@"+peer.Addr); err != nil {
						failures[i*len(p.world.Nodes)+j] = settle.Wait("ConnectFailed",
							"%s cannot connect to its node at %s. If that lasts, check that site's network.rpcPublicAddr, and that both have one RPC secret.", node.Name, peer.Addr)
					}
				})
			}
		}
	}
	all.Wait()
	return cmp.Or(failures...)
}
