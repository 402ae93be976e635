package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	syftsbom "github.com/anchore/syft/syft/sbom"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/scan"
	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/storage/atomicfile"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// output is a format, and its file. An empty path means standard output.
type output struct {
	format kusari.ScanFormat
	path   string
}

func parseOutputs(formats, paths []string) ([]output, error) {
	if len(formats) == 0 {
		formats = []string{string(kusari.FormatCycloneDX)}
	}
	outputs := make([]output, len(formats))
	for i, format := range formats {
		if outputs[i].format = kusari.ScanFormat(format); sbom.Extension(outputs[i].format) == "" {
			return nil, report.UsageError(fmt.Sprintf("--format is %q: use %s", format, sbom.Formats))
		}
	}
	for _, text := range paths {
		format, path, _ := strings.Cut(text, "=")
		switch i := slices.Index(formats, format); {
		case i >= 0 && path != "":
			outputs[i].path = path
		case sbom.Extension(kusari.ScanFormat(format)) != "":
			return nil, report.UsageError(fmt.Sprintf("--output is %q: give a path, and name that format in --format too", text))
		case len(formats) > 1 || len(paths) > 1:
			return nil, report.UsageError(fmt.Sprintf("--output is %q: with several, write FORMAT=PATH", text))
		default:
			outputs[0].path = text
		}
	}
	if len(outputs) > 1 && slices.ContainsFunc(outputs, func(o output) bool { return o.path == "" }) {
		return nil, report.UsageError("with several formats, give --output FORMAT=PATH for each")
	}
	return outputs, nil
}

func (o output) write(document *syftsbom.SBOM) error {
	fill := func(w io.Writer) error {
		buffered := bufio.NewWriter(w)
		return errors.Join(scan.Encode(buffered, document, o.format), buffered.Flush())
	}
	if o.path == "" || o.path == "-" || o.path == "/dev/stdout" {
		return fill(os.Stdout)
	}
	// Renaming over a device or a pipe would replace it.
	if info, err := os.Stat(o.path); err == nil && !info.Mode().IsRegular() {
		file, err := os.OpenFile(o.path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(fill(file), file.Close())
	}
	if err := os.MkdirAll(filepath.Dir(o.path), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(o.path, fill)
}
