package rig

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// Catalog is a running catalog.
type Catalog struct {
	*Service
	// Local is the URL that needs no token, and Exposed is the URL that requires one.
	Local, Exposed string
	// Data is the directory of the database and the stored SBOMs.
	Data string
	// PVCDir has a subdirectory for each PVC that the catalog can read.
	PVCDir string
}

// StartCatalog runs the chart's catalog with extra flags until the test ends. The catalog can read the PVC "sboms",
// and takes uploads at the rig's UploadAddress, so a rig can run only one at a time.
func (r *Rig) StartCatalog(t testing.TB, flags ...string) *Catalog {
	var deployment appsv1.Deployment
	testenv.Check(t, r.getFromRelease("stocktake-catalog", &deployment))

	localAddress := testenv.Must(testenv.FreeAddress())(t)
	exposedAddress := testenv.Must(testenv.FreeAddress())(t)
	c := &Catalog{
		Local:   "http://" + localAddress,
		Exposed: "http://" + exposedAddress,
		Data:    t.TempDir(),
		PVCDir:  t.TempDir(),
	}
	testenv.Check(t, os.Mkdir(filepath.Join(c.PVCDir, "sboms"), 0o755))

	flags = append(flags,
		"--listen", localAddress,
		"--expose", exposedAddress,
		"--upload", r.UploadAddress,
		"--data-dir", c.Data,
		"--claims-dir", c.PVCDir,
	)
	c.Service = testenv.Must(r.newService(&deployment))(t).Standby(flags...)
	testenv.Check(t, c.Start())
	t.Cleanup(func() { testenv.Check(t, errors.Join(c.Stop(), c.CheckLog())) })
	return c
}

// RestartWithoutRaceDetector restarts the catalog as a plain build. The race detector makes decoding JSON so slow that
// a large SBOM takes minutes.
func (c *Catalog) RestartWithoutRaceDetector() error {
	c.binary = filepath.Join(Binaries, "catalog-without-race")
	return errors.Join(c.Stop(), c.Start())
}
