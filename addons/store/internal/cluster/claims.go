package cluster

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/member"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

// claims makes a node's claims, or grows them. They have no owner, and the operator has no right to
// delete one, so the data outlives any mistake in a spec.
func (p *pass) claims(ctx context.Context, m member.Member) error {
	if err := p.claim(ctx, m, member.Metadata, m.Spec.Volumes.Metadata); err != nil || m.Tier == member.Gateway {
		return err
	}
	return p.claim(ctx, m, member.Data, m.Spec.Volumes.Data)
}

func (p *pass) claim(ctx context.Context, m member.Member, name string, volume meta.Volume) error {
	own, factor := m.Labels(p.cluster.Name), fmt.Sprint(p.cluster.Spec.Replication.Factor)
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: p.named(member.Claim(m.Name, name))}
	found, err := p.Fetch(ctx, claim)
	if err != nil {
		return err
	} else if !found {
		claim.Labels, claim.Annotations = own, map[string]string{member.FactorAnnotation: factor}
		claim.Spec = corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, StorageClassName: volume.StorageClassName,
			Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: *volume.Size}},
		}
		return p.Create(ctx, claim)
	}
	size, class := claim.Spec.Resources.Requests.Storage(), ptr.Deref(claim.Spec.StorageClassName, "")
	switch written := claim.Annotations[member.FactorAnnotation]; {
	case !own.AsSelector().Matches(labels.Set(claim.Labels)):
		return owned.NameTakenError{Kind: "PersistentVolumeClaim", Name: claim.Name}
	case written != factor && written != "":
		return settle.Refuse(settle.ReasonInvalidSpec, "The claim %s was written with replication.factor %s. Make the cluster with that, or under another name.", claim.Name, written)
	case ptr.Deref(volume.StorageClassName, class) != class:
		return settle.Refuse(settle.ReasonInvalidSpec, "The claim %s is of the class %q, and replacing it would lose its data. Restore storageClassName.", claim.Name, class)
	case volume.Size.Cmp(*size) < 0:
		return settle.Refuse(settle.ReasonInvalidSpec, "The claim %s is %s, and shrinking it to %s would lose data. Restore its size.", claim.Name, size, volume.Size)
	case volume.Size.Cmp(*size) > 0:
		claim.Spec.Resources.Requests[corev1.ResourceStorage] = *volume.Size
		if err := p.Update(ctx, claim); err != nil {
			return err
		}
	}
	if has := claim.Status.Capacity.Storage(); !has.IsZero() && has.Cmp(*volume.Size) < 0 && p.growing == nil {
		p.growing = settle.Wait("Growing", "Waiting for the claim %s to grow from %s to %s. Its conditions and Events say how that goes.", claim.Name, has, volume.Size)
	}
	return nil
}

// awaitGrowth gives no node more capacity until every volume has grown. Garage would send a node data
// that it has no room for, and move it again as each of the others followed.
func (p *pass) awaitGrowth() {
	for i, node := range p.world.Nodes {
		if has := p.world.RoleOf(node); p.growing != nil && has != nil && node.Role != nil && has.Capacity > 0 {
			role := *node.Role
			role.Capacity = min(role.Capacity, has.Capacity)
			p.world.Nodes[i].Role = &role
		}
	}
}
