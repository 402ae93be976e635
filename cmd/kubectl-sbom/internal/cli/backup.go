package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/storage/backup"
)

func (a *app) newBackupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Save everything that the catalog stores to a file",
		Long: `Save everything that the catalog stores to a file, while the catalog runs.

FILE is written only once the whole backup has been verified. The command names each file that the catalog found
damaged, and fails if the catalog could not read one. An existing FILE that has such a file is kept as FILE.before-TIME.
You need the permission to port-forward to the catalog.`,
		Example: "  kubectl sbom backup catalog.tar",
		Args:    cobra.ExactArgs(1),
		RunE: a.withCluster(func(ctx context.Context, c *cluster.Cluster, args []string) error {
			return a.runBackup(ctx, c, args[0])
		}),
	}
}

func (a *app) runBackup(ctx context.Context, c *cluster.Cluster, path string) error {
	catalog, err := c.Catalog(ctx)
	if err != nil {
		return err
	}
	body, err := catalog.Stream(ctx, http.MethodGet, "backup", nil)
	if err != nil {
		return err
	}
	defer body.Close()

	return saveBackup(a.stdout, body, path)
}

func (a *app) newRestoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE",
		Short: "Add the content of a backup to the catalog",
		Long: `Add the content of a backup to the catalog, while the catalog runs.

Everything that the catalog already has stays. A backup that is cut short or corrupt changes nothing. You need the
permission to port-forward to the catalog.`,
		Example: "  kubectl sbom restore catalog.tar",
		Args:    cobra.ExactArgs(1),
		RunE: a.withCluster(func(ctx context.Context, c *cluster.Cluster, args []string) error {
			return a.runRestore(ctx, c, args[0])
		}),
	}
}

func (a *app) runRestore(ctx context.Context, c *cluster.Cluster, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// The catalog verifies it too, but only after the whole file has been sent.
	summary, err := backup.Verify(file)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}

	catalog, err := c.Catalog(ctx)
	if err != nil {
		return err
	}
	body, err := catalog.Stream(ctx, http.MethodPost, "restore", file)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = fmt.Fprintf(a.stdout, "Restored %s from %s.\n", summary, path)
	return err
}
