package sbomstore

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"k8s.io/utils/clock"

	"github.com/stocktake-k8s/stocktake/internal/storage/backup"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage/sqlite"
)

// mountPointVariable is set for the test's second process, which has a mount namespace of its own.
const mountPointVariable = "STOCKTAKE_TEST_MOUNT_POINT"

func rerunInMountNamespace(t *testing.T) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Must(os.Executable())(t), "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), mountPointVariable+"="+t.TempDir())
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if os.Getuid() != 0 {
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		testenv.SkipOrFail(t, "a mount namespace needs root or user namespaces: %v", err)
	}
	if err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
}

func openVolume(t *testing.T, volume string) (fixture, *sqlite.DB) {
	t.Helper()
	db, dir := testenv.Must(sqlite.Open(t.Context(), volume))(t), filepath.Join(volume, "sboms")
	return fixture{Store: testenv.Must(Open(t.Context(), db, dir, clock.RealClock{}))(t), dir: dir}, db
}

func fillDisk(t *testing.T, filler *os.File) {
	t.Helper()
	if _, err := filler.Write(make([]byte, 4<<20)); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("got %v, want ENOSPC", err)
	}
}

// expectFull checks that writes are refused, and that the SBOM "a" can still be read in every way.
func (f fixture) expectFull(t *testing.T) {
	t.Helper()
	ctx := t.Context()
	for action, err := range map[string]error{
		"ready":  f.Files.Ready(),
		"upload": f.Upload(ctx, nameOf("b"), storage.Upload{}, strings.NewReader(contentOf("b")), output.MaxSize),
		"link":   f.Link(ctx, nameOf("a"), storage.Image{Digest: "a"}),
	} {
		if !errors.Is(err, storage.ErrFull) {
			t.Errorf("%s: got %v, want ErrFull", action, err)
		}
	}

	f.expectOnly(t, "a")
	document, _ := f.Index.Document(nameOf("a").Checksum)
	packages := testenv.Must(f.Index.Packages(ctx, document))(t)
	summary := testenv.Must(backup.Verify(bytes.NewReader(f.takeBackup(t))))(t)
	if len(packages) != 1 || summary.SBOMs != 1 {
		t.Errorf("got %d packages and a backup of %s, want one package and one SBOM", len(packages), summary)
	}
}

func TestAFullDiskRefusesWritesServesReadsAndRecovers(t *testing.T) {
	volume := os.Getenv(mountPointVariable)
	if volume == "" {
		rerunInMountNamespace(t)
		return
	}
	testenv.Check(t, syscall.Mount("tmpfs", volume, "tmpfs", 0, "size=4m"))
	filler := testenv.Must(os.Create(filepath.Join(volume, "filler")))(t)
	defer filler.Close()
	f, db := openVolume(t, volume)
	f.upload(t, "a")
	testenv.Check(t, f.IndexFile(t.Context(), nameOf("a")))

	// The first restart follows a stop with room, which deletes SQLite's log. The second follows one without.
	for range 2 {
		testenv.Check(t, db.Close())
		fillDisk(t, filler)
		f, db = openVolume(t, volume)
		f.expectFull(t)
	}

	testenv.Check(t, filler.Truncate(0))
	testenv.Check(t, f.Files.Ready())
	f.upload(t, "b")
	f.link(t, "b")
	testenv.Check(t, errors.Join(f.IndexFile(t.Context(), nameOf("b")), db.Close()))
	f.expectOnly(t, "a", "b")
}
