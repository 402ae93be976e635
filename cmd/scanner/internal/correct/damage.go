package correct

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

// check reads a file whose parser passes over damage in silence.
type check struct {
	// pattern is Syft's own.
	pattern  string
	read     func(*bufio.Reader) error
	database bool
}

var checks = []check{
	{"**/lib/dpkg/status", checkDpkg, true}, {pkg.ApkDBGlob, checkApk, true}, {pkg.AlpmDBGlob, mustHold("%NAME%"), true},
	{"**/*dist-info/METADATA", mustHold("Name:"), false},
}

// Damage is what is wrong with a file.
type Damage struct {
	Cause    error
	Database bool
}

// DamagedFiles finds the package metadata that its own package manager would refuse.
func DamagedFiles(files file.Resolver) (map[file.Coordinates]Damage, error) {
	damaged := map[file.Coordinates]Damage{}
	for _, c := range checks {
		locations, err := files.FilesByGlob(c.pattern)
		if err != nil {
			return nil, err
		}
		for _, location := range locations {
			if err := c.run(files, location); err != nil {
				damaged[location.Coordinates] = Damage{Cause: err, Database: c.database}
			}
		}
	}
	return damaged, nil
}

func (c check) run(files file.Resolver, location file.Location) error {
	content, err := files.FileContentsByLocation(location)
	if err != nil {
		return err
	}
	defer content.Close()
	reader := bufio.NewReader(content)
	if _, err := reader.Peek(1); errors.Is(err, io.EOF) && path.Base(location.RealPath) == "status" {
		if lists, _ := files.FilesByGlob(path.Dir(location.RealPath) + "/info/*.list"); len(lists) > 0 {
			return errors.New("it is empty, and dpkg lists the files of installed packages")
		}
	}
	return c.read(reader)
}

var controlLine = regexp.MustCompile(`^(?:[\s#]|[!-9;-~]+\s*:)`)

func checkDpkg(content *bufio.Reader) error {
	for number := 1; ; number++ {
		switch line, err := content.ReadBytes('\n'); {
		case errors.Is(err, io.EOF) && len(bytes.TrimSpace(line)) == 0:
			return nil
		case errors.Is(err, io.EOF):
			return fmt.Errorf("it is cut short in line %d", number)
		case err != nil:
			return err
		case !controlLine.Match(line) || bytes.IndexByte(line, 0) >= 0:
			return fmt.Errorf("line %d is not a field", number)
		}
	}
}

func checkApk(content *bufio.Reader) error {
	for {
		if line, err := content.ReadBytes('\n'); errors.Is(err, io.EOF) && len(bytes.TrimSpace(line)) > 0 {
			return errors.New("it is cut short")
		} else if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func mustHold(field string) func(*bufio.Reader) error {
	return func(content *bufio.Reader) error {
		start, _ := content.Peek(content.Size()) // a shorter file gives what it has
		if !bytes.Contains(start, []byte(field)) {
			return errors.New("it names no package")
		}
		return nil
	}
}
