package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/doctor"
)

func (a *app) doctor() *cobra.Command {
	return a.withOutput(&cobra.Command{
		Use:   "doctor",
		Short: "Check the services, NATS, rights, Secrets and claims, and say what to fix; exit with 1 if anything is wrong, and 3 if a check was not allowed",
		Args:  cobra.NoArgs,
		RunE: a.connected(func(ctx context.Context, c *cluster.Cluster, _ []string) error {
			findings, err := doctor.Examine(ctx, c, a.narrowed(c))
			if err != nil {
				return err
			}
			if a.structured() {
				err = encode(a, findings)
			} else {
				t := a.table("RESULT", "CHECK", "DETAIL")
				for _, finding := range findings {
					t.row(string(finding.Result), finding.Check, finding.Detail)
				}
				err = t.end()
			}
			if err == nil && slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Result == doctor.Failed }) {
				return exitNo
			} else if err == nil && slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Result == doctor.Skipped }) {
				return exitUnsure
			}
			return err
		}),
	})
}
