package database

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"time"

	v6 "github.com/anchore/grype/grype/db/v6"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/vuln/dbarchive"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// local is an archive on the matcher's disk.
type local struct {
	dbarchive.Archive
	// dir has the archive, and becomes a Grype database root.
	dir string
	// description is set once the archive has been unpacked.
	description
}

func (l *local) archivePath() string { return filepath.Join(l.dir, "archive") }

func (l *local) remove() {
	_ = os.RemoveAll(l.dir) // The next start removes what stays.
}

// download copies an archive to a new directory, and verifies its checksum. The caller must install or remove it.
func (u *Updater) download(ctx context.Context, from offer) (*local, error) {
	dir, err := os.MkdirTemp(u.dir, "")
	if err != nil {
		return nil, err
	}
	next := &local{Archive: from.Archive, dir: dir}
	err = from.read(ctx, func(body io.Reader) error {
		file, err := os.Create(next.archivePath())
		if err != nil {
			return err
		}
		return cmp.Or(dbarchive.CopyVerified(file, body, from.Checksum), file.Close())
	})
	if err != nil {
		next.remove()
		return nil, fmt.Errorf("downloading the archive: %w", err)
	}
	return next, nil
}

// install puts a downloaded archive to use, and removes the earlier one. If it fails, it removes the new one and
// nothing changes. It needs installing.
func (u *Updater) install(ctx context.Context, next *local) error {
	if u.inUse(next.Checksum) {
		next.remove()
		return nil
	}
	err := u.prepare(ctx, next)
	if err == nil {
		err = u.use(ctx, next.dir, *u.databaseOf(next))
	}
	if err != nil {
		next.remove()
		return fmt.Errorf("the database cannot be used: %w", err)
	}

	u.mu.Lock()
	previous := u.current
	u.current = next
	u.mu.Unlock()
	u.unsaved = true
	if previous != nil {
		previous.remove()
	}
	log.FromContext(ctx).Info("Using a new vulnerability database", "built", next.built, "source", next.Source)
	return nil
}

func (u *Updater) prepare(ctx context.Context, next *local) error {
	dir := filepath.Join(next.dir, strconv.Itoa(v6.ModelVersion))
	path := filepath.Join(dir, v6.VulnerabilityDBFileName)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	archive, err := os.Open(next.archivePath())
	if err != nil {
		return err
	}
	defer archive.Close()
	defer context.AfterFunc(ctx, func() { _ = archive.Close() })()

	if err := unpack(archive, path, maxUnpackedSize); err != nil {
		return err
	}
	// The decompressor's window would otherwise double the heap that the next collection aims for.
	debug.FreeOSMemory()

	if next.description, err = inspect(ctx, path); err != nil {
		return err
	}
	var current *description
	if u.current != nil {
		current = &u.current.description
	}
	if err := checkReplacement(current, next.description, next.imported(), time.Now()); err != nil {
		return err
	}
	return hydrate(ctx, dir, next.Source)
}

func (l *local) imported() bool { return l.Source == dbarchive.SourceImported }

// databaseOf gives an archive the same ID after every restart, so that nothing is matched again.
func (u *Updater) databaseOf(l *local) *catalogapi.VulnerabilityDatabase {
	sum := sha256.Sum256([]byte(l.Checksum + " " + u.options.EngineVersion))
	return &catalogapi.VulnerabilityDatabase{
		ID:     hex.EncodeToString(sum[:12]),
		Built:  metav1.NewTime(l.built),
		Source: l.Source,
		Sample: l.sample,
		NoKEV:  l.noKEV,
	}
}
