package cli

import (
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/stocktake-k8s/stocktake/deploy/helm"
)

func (a *app) newCRDCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "crd",
		Short:   "Print the CRDs",
		Example: "  kubectl sbom crd | kubectl apply --server-side -f -",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.printCRDs() },
	}
}

func (a *app) printCRDs() error {
	files, err := fs.Glob(helm.CRDs, helm.CRDDir+"/*")
	if err != nil {
		return err
	}
	for _, file := range files {
		data, err := helm.CRDs.ReadFile(file)
		if err != nil {
			return err
		}
		if _, err := a.stdout.Write(data); err != nil {
			return err
		}
	}
	return nil
}
