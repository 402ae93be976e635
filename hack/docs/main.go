// Command docs writes the field tables and the event schemas below the directory that it is given.
// It runs in the checkout's root, after controller-gen has written the CRDs there.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: docs DIR")
	}
	if err := errors.Join(writeTables(os.Args[1]), writeSchemas(os.Args[1])); err != nil {
		log.Fatal(err)
	}
}

func write(path string, data []byte) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644))
}
