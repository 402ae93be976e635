//go:build ignore

// This program compiles the automaton that package automaton embeds.
package main

import (
	"log"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/license/automaton"
	"github.com/stocktake-k8s/stocktake/internal/storage/atomicfile"
)

func main() {
	if err := atomicfile.Write(automaton.File, automaton.Compile); err != nil {
		log.Fatal(err)
	}
}
