package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

func (a *app) rescan() *cobra.Command {
	var (
		wait    bool
		timeout time.Duration
	)
	command := &cobra.Command{
		Use:               "rescan SCAN",
		Short:             "Start a run of a scan, after the one that is under way",
		Example:           "  kubectl sbom rescan prod --wait",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.complete(a.scanNames),
		RunE: a.connected(func(ctx context.Context, c *cluster.Cluster, args []string) error {
			scans, err := a.scans(ctx, c, args[0])
			if err != nil {
				return err
			} else if len(scans) != 1 {
				return fmt.Errorf("%d scans are named %q: choose a namespace with -n", len(scans), args[0])
			}
			scan, unchanged := &scans[0], client.MergeFrom(scans[0].DeepCopy())
			if scan.Spec.Suspend {
				return fmt.Errorf("%s is suspended: set its spec.suspend to false first", scan.Name)
			}
			metav1.SetMetaDataAnnotation(&scan.ObjectMeta, kusari.RequestedAtAnnotation, time.Now().UTC().Format(time.RFC3339Nano))
			if err := c.Patch(ctx, scan, unchanged); err != nil {
				return err
			}
			if a.note("Asked for a run of %s/%s.", scan.Namespace, scan.Name); !wait {
				return nil
			}
			states, err := a.await(ctx, timeout, func(ctx context.Context) ([]scanState, error) {
				return a.readScans(ctx, c, scan.Namespace+"/"+scan.Name)
			})
			if err != nil {
				return err
			}
			if err = a.printStatus(c, states); err == nil && states[0].Reason != kusari.ReasonScanCompleted {
				return exitNo
			}
			return err
		}),
	}
	command.Flags().BoolVar(&wait, "wait", false, "Wait for that run, and exit with 1 unless it succeeds")
	command.Flags().DurationVar(&timeout, "timeout", 0, "How long to wait; 0 is for ever")
	return a.withOutput(command)
}
