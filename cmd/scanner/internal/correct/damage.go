package correct

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/anchore/syft/syft/file"
	"github.com/anchore/syft/syft/pkg"
)

// checks are for the databases whose parsers pass over damage in silence. They are by Syft's own patterns.
var checks = map[string]func(*bufio.Reader) error{"**/lib/dpkg/status": checkDpkg, pkg.AlpmDBGlob: checkPacman}

// DamagedDatabases says what is wrong with each package database that its own package manager would refuse.
func DamagedDatabases(files file.Resolver) (map[file.Coordinates]error, error) {
	damaged := map[file.Coordinates]error{}
	for pattern, check := range checks {
		locations, err := files.FilesByGlob(pattern)
		if err != nil {
			return nil, err
		}
		for _, location := range locations {
			content, err := files.FileContentsByLocation(location)
			if err == nil {
				err = errors.Join(check(bufio.NewReader(content)), content.Close())
			}
			if err != nil {
				damaged[location.Coordinates] = err
			}
		}
	}
	return damaged, nil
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

func checkPacman(content *bufio.Reader) error {
	start, _ := content.Peek(content.Size()) // a shorter file gives what it has
	if !bytes.Contains(start, []byte("%NAME%")) {
		return errors.New("it names no package")
	}
	return nil
}
