// Package helm gives programs the chart's CRDs.
package helm

import "embed"

// CRDDir is where they are in CRDs.
const CRDDir = "stocktake/files/crds"

// CRDs holds a YAML file for each.
//
//go:embed stocktake/files/crds
var CRDs embed.FS
