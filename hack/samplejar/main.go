// Command samplejar prints an image layer for the demo. The layer has a jar with the metadata of log4j-core 2.14.1,
// and none of its code, so scanners report Log4Shell and nothing can exploit it.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"testing/fstest"
)

var jarFiles = fstest.MapFS{
	"META-INF/MANIFEST.MF": {Data: []byte("Manifest-Version: 1.0\r\n\r\n")},
	"META-INF/maven/org.apache.logging.log4j/log4j-core/pom.properties": {
		Data: []byte("groupId=org.apache.logging.log4j\nartifactId=log4j-core\nversion=2.14.1\n"),
	},
}

func main() {
	if err := writeLayer(os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func writeLayer(w io.Writer) error {
	var jar bytes.Buffer
	zipWriter := zip.NewWriter(&jar)
	if err := errors.Join(zipWriter.AddFS(jarFiles), zipWriter.Close()); err != nil {
		return err
	}
	tarWriter := tar.NewWriter(w)
	layer := fstest.MapFS{"app/lib/log4j-core-2.14.1.jar": {Data: jar.Bytes(), Mode: 0o644}}
	return errors.Join(tarWriter.AddFS(layer), tarWriter.Close())
}
