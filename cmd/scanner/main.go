// Command scanner writes the SBOM of an image or a directory. It takes mikebom's command line.
package main

import "github.com/stocktake-k8s/stocktake/cmd/scanner/internal/cli"

func main() { cli.Command().Main() }
