package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/doctor"
)

func (a *app) newDoctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "doctor",
		Short: "Check the services, NATS, the vulnerability database, permissions, Secrets and PVCs, " +
			"and say what to fix; exit with 1 if anything is wrong, and 3 if a check was not allowed",
		Args: cobra.NoArgs,
		RunE: a.withCluster(a.runDoctor),
	}
	a.addOutputFlag(command)
	return command
}

func (a *app) runDoctor(ctx context.Context, c *cluster.Cluster, _ []string) error {
	diagnoses, err := doctor.Run(ctx, c, a.explicitNamespace(c))
	if err != nil {
		return err
	}
	if err := a.printDiagnoses(diagnoses); err != nil {
		return err
	}

	hasResult := func(result doctor.Result) bool {
		return slices.ContainsFunc(diagnoses, func(d doctor.Diagnosis) bool { return d.Result == result })
	}
	switch {
	case hasResult(doctor.Failed):
		return exitNo
	case hasResult(doctor.Skipped):
		return exitNotCertain
	}
	return nil
}

func (a *app) printDiagnoses(diagnoses []doctor.Diagnosis) error {
	if a.format.isStructured() {
		return a.printStructured(diagnoses)
	}

	t := a.newTable("RESULT", "CHECK", "DETAIL")
	for _, diagnosis := range diagnoses {
		t.addRow(string(diagnosis.Result), diagnosis.Check, diagnosis.Detail)
	}
	return t.flush()
}
