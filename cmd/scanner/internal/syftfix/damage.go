package syftfix

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"

	"github.com/anchore/syft/syft/file"
	"github.com/anchore/syft/syft/pkg"
)

// fileCheck validates a kind of file whose Syft parser ignores damage. Its errors are written into the SBOM.
type fileCheck struct {
	// glob is the pattern that Syft's cataloger uses.
	glob       string
	validate   func(*bufio.Reader) error
	isDatabase bool
}

var fileChecks = []fileCheck{
	{glob: "**/lib/dpkg/status", validate: validateDpkgStatus, isDatabase: true},
	{glob: pkg.ApkDBGlob, validate: validateApkDatabase, isDatabase: true},
	{glob: pkg.AlpmDBGlob, validate: requireField("%NAME%"), isDatabase: true},
	{glob: "**/*dist-info/METADATA", validate: requireField("Name:")},
}

// Damage describes what is wrong with a file.
type Damage struct {
	Cause error
	// IsDatabase is true if the file is part of a package manager's database.
	IsDatabase bool
}

// DamagedFiles returns the package metadata files that their package manager would reject.
func DamagedFiles(files file.Resolver) (map[file.Coordinates]Damage, error) {
	damaged := map[file.Coordinates]Damage{}
	for _, check := range fileChecks {
		locations, err := files.FilesByGlob(check.glob)
		if err != nil {
			return nil, err
		}
		for _, location := range locations {
			if err := check.run(files, location); err != nil {
				damaged[location.Coordinates] = Damage{Cause: err, IsDatabase: check.isDatabase}
			}
		}
	}
	return damaged, nil
}

func (c fileCheck) run(files file.Resolver, location file.Location) error {
	content, err := files.FileContentsByLocation(location)
	if err != nil {
		return err
	}
	defer content.Close()

	reader := bufio.NewReader(content)
	_, err = reader.Peek(1)
	isEmptyDpkgStatus := errors.Is(err, io.EOF) && path.Base(location.RealPath) == "status"
	if isEmptyDpkgStatus && hasDpkgFileLists(files, path.Dir(location.RealPath)) {
		return errors.New("it is empty, and dpkg lists the files of installed packages")
	}
	return c.validate(reader)
}

func hasDpkgFileLists(files file.Resolver, dpkgDir string) bool {
	lists, _ := files.FilesByGlob(dpkgDir + "/info/*.list")
	return len(lists) > 0
}

// controlFileLine matches a field, a continuation, a comment or a blank line. Example: "Package: bash".
var controlFileLine = regexp.MustCompile(`^(?:[\s#]|[!-9;-~]+\s*:)`)

func validateDpkgStatus(content *bufio.Reader) error {
	for lineNumber := 1; ; lineNumber++ {
		line, err := content.ReadBytes('\n')
		switch {
		case errors.Is(err, io.EOF) && isBlank(line):
			return nil
		case errors.Is(err, io.EOF):
			return fmt.Errorf("it is cut short in line %d", lineNumber)
		case err != nil:
			return err
		case !controlFileLine.Match(line) || bytes.IndexByte(line, 0) >= 0:
			return fmt.Errorf("line %d is not a field", lineNumber)
		}
	}
}

func validateApkDatabase(content *bufio.Reader) error {
	for {
		line, err := content.ReadBytes('\n')
		switch {
		case errors.Is(err, io.EOF) && isBlank(line):
			return nil
		case errors.Is(err, io.EOF):
			return errors.New("it is cut short")
		case err != nil:
			return err
		}
	}
}

func isBlank(line []byte) bool { return len(bytes.TrimSpace(line)) == 0 }

// requireField returns a check that the package name field appears near the start of a file.
func requireField(field string) func(*bufio.Reader) error {
	return func(content *bufio.Reader) error {
		start, _ := content.Peek(content.Size()) // For a short file, Peek returns an error with the whole content.
		if !bytes.Contains(start, []byte(field)) {
			return errors.New("it names no package")
		}
		return nil
	}
}
