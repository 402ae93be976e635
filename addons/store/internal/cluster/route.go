package cluster

import (
	"context"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/member"
)

// route labels the pods that the clients' Services are to lead to. It has to come before those select by the label.
func (p *pass) route(ctx context.Context) error {
	benched := p.world.Benched()
	for _, m := range p.members {
		pod, serving := p.pods[m.Name], strconv.FormatBool(!slices.Contains(benched, m.Name))
		if pod == nil || pod.Labels[member.ServingLabel] == serving {
			continue
		}
		patch := client.MergeFrom(pod.DeepCopy())
		metav1.SetMetaDataLabel(&pod.ObjectMeta, member.ServingLabel, serving)
		if err := client.IgnoreNotFound(p.Patch(ctx, pod, patch)); err != nil {
			return err
		}
	}
	return nil
}
