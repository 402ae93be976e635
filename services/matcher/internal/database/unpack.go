package database

import (
	"archive/tar"
	"bufio"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	v6 "github.com/anchore/grype/grype/db/v6"
	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"

	"github.com/stocktake-k8s/stocktake/internal/vuln/dbarchive"
)

const (
	maxUnpackedSize = 4 << 30
	// maxWindow bounds a decompressor's memory. Grype's own packaging, zstd --ultra -22, needs this much.
	maxWindow = 128 << 20
)

// unpack writes the database in an archive to target. No name in the archive becomes a path, and no other entry is
// written. Unless the fault is the disk's, its error is a refusal.
func unpack(archive io.Reader, target string, limit int64) error {
	file, err := os.Create(target)
	if err != nil {
		return err
	}
	err = cmp.Or(extract(archive, file, limit), file.Close())
	if _, isDisk := errors.AsType[*fs.PathError](err); err != nil && !isDisk {
		return refuse("unpacking it: %w", err)
	}
	return err
}

func extract(archive io.Reader, to io.Writer, limit int64) error {
	decompressed, err := decompress(bufio.NewReader(archive))
	if err != nil {
		return err
	}
	defer decompressed.Close()
	content := bufio.NewReader(&boundedReader{Reader: decompressed, limit: limit})

	format, err := dbarchive.Sniff(content)
	switch {
	case err != nil:
		return err
	case format == dbarchive.SQLite:
		_, err = io.Copy(to, content)
		return err
	case format != dbarchive.Tar:
		return dbarchive.ErrUnknownFormat
	}
	if err := extractFromTar(tar.NewReader(content), to, limit); err != nil {
		return err
	}
	// The compressor's checksum comes after the end of the tar archive.
	_, err = io.Copy(io.Discard, content)
	return err
}

func decompress(archive *bufio.Reader) (io.ReadCloser, error) {
	format, err := dbarchive.Sniff(archive)
	switch format {
	case dbarchive.Zstd:
		decoder, err := zstd.NewReader(archive, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	case dbarchive.Gzip:
		return gzip.NewReader(archive)
	case dbarchive.XZ:
		decoder, err := xz.NewReader(archive, maxWindow)
		return io.NopCloser(decoder), err
	}
	return io.NopCloser(archive), err
}

func extractFromTar(entries *tar.Reader, to io.Writer, limit int64) error {
	found := false
	for {
		header, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF) && found:
			return nil
		case errors.Is(err, io.EOF):
			return fmt.Errorf("it has no file %s", v6.VulnerabilityDBFileName)
		case err != nil:
			return err
		case path.Base(header.Name) != v6.VulnerabilityDBFileName || !header.FileInfo().Mode().IsRegular():
			continue
		case found:
			return fmt.Errorf("it has more than one %s", v6.VulnerabilityDBFileName)
		case header.Size > limit:
			return tooLargeUnpacked(limit)
		}
		if _, err := io.Copy(to, entries); err != nil {
			return err
		}
		found = true
	}
}

func tooLargeUnpacked(limit int64) error {
	return fmt.Errorf("its content is larger than the limit of %s", humanize.IBytes(uint64(limit)))
}

// boundedReader fails past its limit, where an io.LimitedReader would look like a file that ends there.
type boundedReader struct {
	io.Reader
	count, limit int64
}

func (r *boundedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if r.count += int64(n); r.count > r.limit {
		return 0, tooLargeUnpacked(r.limit)
	}
	return n, err
}
