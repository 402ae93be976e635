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

type rescanOptions struct {
	wait    bool
	timeout time.Duration
}

func (a *app) newRescanCommand() *cobra.Command {
	var opts rescanOptions
	command := &cobra.Command{
		Use:               "rescan SCAN",
		Short:             "Request a new run of a scan, which starts after the current run",
		Example:           "  kubectl sbom rescan prod --wait",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeWith(a.scanNames),
		RunE: a.withCluster(func(ctx context.Context, c *cluster.Cluster, args []string) error {
			return a.runRescan(ctx, c, args[0], opts)
		}),
	}
	command.Flags().BoolVar(&opts.wait, "wait", false, "Wait for the new run, and exit with 1 unless it succeeds")
	command.Flags().DurationVar(&opts.timeout, "timeout", 0, "How long to wait; 0 means no limit")
	a.addOutputFlag(command)
	return command
}

func (a *app) runRescan(ctx context.Context, c *cluster.Cluster, name string, opts rescanOptions) error {
	scans, err := a.findScans(ctx, c, name)
	if err != nil {
		return err
	}
	if len(scans) != 1 {
		return fmt.Errorf("%d scans are named %q: choose a namespace with -n", len(scans), name)
	}
	scan := &scans[0]

	if err := requestRun(ctx, c, scan); err != nil {
		return err
	}
	a.notef("Asked for a run of %s/%s.", scan.Namespace, scan.Name)
	if !opts.wait {
		return nil
	}

	states, err := a.waitForScans(ctx, c, scan.Namespace+"/"+scan.Name, opts.timeout)
	if err != nil {
		return err
	}
	if err := a.printStatus(c, states); err != nil {
		return err
	}
	if states[0].Reason != kusari.ReasonScanCompleted {
		return exitNo
	}
	return nil
}

func requestRun(ctx context.Context, c *cluster.Cluster, scan *kusari.NamespaceScan) error {
	if scan.Spec.Suspend {
		return fmt.Errorf("%s is suspended: set its spec.suspend to false first", scan.Name)
	}

	patch := client.MergeFrom(scan.DeepCopy())
	now := time.Now().UTC().Format(time.RFC3339Nano)
	metav1.SetMetaDataAnnotation(&scan.ObjectMeta, kusari.RequestedAtAnnotation, now)
	return c.Patch(ctx, scan, patch)
}
