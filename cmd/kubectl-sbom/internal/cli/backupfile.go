package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/storage/atomicfile"
	"github.com/stocktake-k8s/stocktake/internal/storage/backup"
)

// saveBackup verifies a backup and writes it to path. It keeps the earlier backup at path under another name if that
// may hold the only intact copy of a file.
func saveBackup(stdout io.Writer, body io.Reader, path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file: name one, such as catalog.tar", path)
	}

	var summary backup.Summary
	now := time.Now().UTC().Format("20060102T150405.000Z")
	staged := path + ".new-" + now
	err := atomicfile.WritePrivate(staged, func(w io.Writer) (err error) {
		summary, err = backup.Verify(io.TeeReader(body, w))
		return err
	})
	if err != nil {
		return fmt.Errorf("%s was not written: %w", path, err)
	}

	var earlier string
	if mayHoldAny(path, summary.Skipped) {
		earlier = path + ".before-" + now
		err = os.Rename(path, earlier)
	}
	if err == nil {
		err = os.Rename(staged, path)
	}
	if err != nil {
		return fmt.Errorf("the backup is in %s: %w", staged, err)
	}
	return reportBackup(stdout, summary, path, earlier)
}

// mayHoldAny reports whether the backup at path has one of the entries, or cannot be read to find out.
func mayHoldAny(path string, entries []backup.Skipped) bool {
	info, err := os.Stat(path)
	if len(entries) == 0 || err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()

	held := map[string]bool{}
	_, err = backup.Read(file, func(name string, _ io.Reader) error {
		held[name] = true
		return nil
	})
	for _, entry := range entries {
		if held[entry.Name] {
			return true
		}
	}
	return err != nil
}

// reportBackup fails only if the backup lacks a file that the catalog may still have.
func reportBackup(stdout io.Writer, summary backup.Summary, path, earlier string) error {
	report := fmt.Sprintf("Saved %s to %s.\n", summary, path)
	var unreadable int
	for _, skipped := range summary.Skipped {
		if skipped.Damaged {
			report += fmt.Sprintf("Left out %q, which is damaged in the catalog.\n", skipped.Name)
			continue
		}
		unreadable++
		report += fmt.Sprintf("Left out %q, which the catalog could not read: %q\n", skipped.Name, skipped.Cause)
	}
	switch {
	case earlier != "":
		report += fmt.Sprintf("Kept the earlier backup as %s. Restore it to repair the files that it has.\n", earlier)
	case len(summary.Skipped) > unreadable:
		report += "To repair a damaged file, restore a backup from before the damage.\n"
	}

	_, err := io.WriteString(stdout, report)
	if err != nil || unreadable == 0 {
		return err
	}
	return fmt.Errorf("%s lacks %d of the catalog's files, which could not be read: check its volume", path, unreadable)
}
