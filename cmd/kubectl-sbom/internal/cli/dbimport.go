package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/vuln/dbarchive"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// dbReportTimeout is how long the matcher may take to tell the catalog of a database that it has accepted.
const dbReportTimeout = time.Minute

func (a *app) newDBImportCommand() *cobra.Command {
	var timeout time.Duration
	command := &cobra.Command{
		Use:   "import FILE",
		Short: "Give the matcher a vulnerability database from a file",
		Long: `Give the matcher a vulnerability database from a file, and wait until it has accepted or refused it.

FILE is a Grype database archive (.tar.zst, .tar.gz, .tar.xz or .tar), or a vulnerability.db. It replaces the database
in use even if it is older. A file that is refused changes nothing. You need the permission to port-forward to the
catalog.`,
		Example: "  kubectl sbom db import vulnerability-db.tar.zst",
		Args:    cobra.ExactArgs(1),
		RunE: a.withCluster(func(ctx context.Context, c *cluster.Cluster, args []string) error {
			if timeout <= 0 {
				return fmt.Errorf("--timeout is %s: use a value above zero", timeout)
			}
			catalog, err := c.Catalog(ctx)
			if err != nil {
				return err
			}
			return a.runDBImport(ctx, catalog, args[0], timeout)
		}),
	}
	command.Flags().DurationVar(&timeout, "timeout", 15*time.Minute, "How long to wait for the matcher's answer")
	return command
}

func (a *app) runDBImport(ctx context.Context, catalog *cluster.Catalog, path string, timeout time.Duration) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	content, err := checkDBFile(file)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}

	a.notef("Sending %s. The matcher can take a few minutes to verify and index a full database.", path)
	sendCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	db, err := sendDB(sendCtx, catalog, content)
	if err != nil && errors.Is(sendCtx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("the matcher has not answered after %s. If it has begun to load %s, it may still use it: "+
			"see kubectl sbom db status and kubectl sbom doctor", timeout, path)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}

	matching, err := awaitDB(ctx, catalog, db.ID)
	if err != nil {
		return fmt.Errorf("the matcher accepted %s, but the catalog does not report it: see kubectl sbom db status", path)
	}
	imported := fmt.Sprintf("Imported %s. Images are being matched against it.", path)
	return a.printDBLines(append([]string{imported}, describeDBStatus(matching)...))
}

// checkDBFile refuses what the catalog would, before anything is sent. It does not seek, so the file may be a pipe.
func checkDBFile(file *os.File) (io.Reader, error) {
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("it is a directory: name the archive or the vulnerability.db in it")
	case info.Size() > dbarchive.MaxSize:
		return nil, fmt.Errorf("%w: import the published archive, or compress it with zstd or gzip", dbarchive.ErrTooLarge)
	}
	content := bufio.NewReader(file)
	_, err = dbarchive.Sniff(content)
	return content, err
}

func sendDB(ctx context.Context, catalog *cluster.Catalog, file io.Reader) (catalogapi.VulnerabilityDatabase, error) {
	var db catalogapi.VulnerabilityDatabase
	body, err := catalog.Stream(ctx, http.MethodPost, "database/import", file)
	if err != nil {
		return db, err
	}
	defer body.Close()
	err = json.NewDecoder(body).Decode(&db)
	return db, err
}

// awaitDB waits until the catalog names a database, so that the next command is not answered from the earlier one.
func awaitDB(ctx context.Context, catalog *cluster.Catalog, id string) (catalogapi.Matching, error) {
	var matching catalogapi.Matching
	isReported := func(ctx context.Context) (bool, error) {
		matching = catalogapi.Matching{}
		body, err := catalog.Get(ctx, "database")
		if err == nil {
			err = json.Unmarshal(body, &matching)
		}
		return matching.Database != nil && matching.Database.ID == id, err
	}
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, dbReportTimeout, true, isReported)
	return matching, err
}
