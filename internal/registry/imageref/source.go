package imageref

import stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"

// Source says which image is meant and how to pull it. The watcher builds it from the pods, and it
// travels unchanged through the bus and the Job's task to the registry client.
type Source struct {
	// Refs are written as in the pod specs. The first one names the SBOM's subject.
	Refs []string `json:"refs"`
	// Digest is what the pods report. Without one, the tag of the first ref is resolved.
	Digest   string         `json:"digest,omitempty"`
	Platform string         `json:"platform"`
	Pull     stocktake.Pull `json:"pull,omitzero"`
	// Aliases are other repositories under which nodes hold the image. They may belong to another
	// tenant, so they must never appear in a message or a status.
	Aliases []string `json:"aliases,omitempty"`
}
