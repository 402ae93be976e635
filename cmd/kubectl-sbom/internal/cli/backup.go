package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/storage/atomicfile"
	"github.com/stocktake-k8s/stocktake/internal/storage/backup"
)

func (a *app) newBackupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Save everything that the catalog stores to a file",
		Long: `Save everything that the catalog stores to a file, while the catalog runs.

FILE is written only once the whole backup has been verified. If the catalog had to skip a damaged file, the command
fails, and saves the backup beside an existing FILE. You need the permission to port-forward to the catalog.`,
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

// saveBackup fails if the backup lacks a file. It then keeps what is at path, which may hold the only intact copy.
func saveBackup(stdout io.Writer, body io.Reader, path string) error {
	var summary backup.Summary
	savedAs := path + ".new-" + time.Now().UTC().Format("20060102T150405.000Z")
	err := atomicfile.WritePrivate(savedAs, func(w io.Writer) (err error) {
		summary, err = backup.Verify(io.TeeReader(body, w))
		return err
	})
	if err != nil {
		return fmt.Errorf("%s was not written: %w", path, err)
	}
	_, err = os.Lstat(path)
	if len(summary.Skipped) == 0 || errors.Is(err, fs.ErrNotExist) {
		if err := os.Rename(savedAs, path); err != nil {
			return fmt.Errorf("the backup is in %s: %w", savedAs, err)
		}
		savedAs = path
	}

	report := fmt.Sprintf("Saved %s to %s.\n", summary, savedAs)
	for _, skipped := range summary.Skipped {
		report += fmt.Sprintf("Skipped %q: %q\n", skipped.Name, skipped.Cause)
	}
	_, err = io.WriteString(stdout, report)
	if err != nil || len(summary.Skipped) == 0 {
		return err
	}
	return fmt.Errorf("%s lacks the skipped files, so it has replaced nothing: restore an earlier backup to repair them",
		savedAs)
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
