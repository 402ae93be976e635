package rig

import (
	"bytes"
	"encoding/json"
	"os"
)

// auditPolicy makes the API server log every write that a ServiceAccount attempts, except for Leases and
// access reviews.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: None, resources: [{group: coordination.k8s.io}, {group: authorization.k8s.io}]}
  - {level: Metadata, userGroups: ["system:serviceaccounts"], verbs: [create, update, patch, delete]}
`

// Writes lists the writes that ServiceAccounts have attempted so far, each as "verb resource". It leaves out
// Leases and access reviews.
func (p *ControlPlane) Writes() (writes []string, err error) {
	log, err := os.ReadFile(p.auditLog)
	for line := range bytes.Lines(log) {
		var entry struct {
			Verb      string
			ObjectRef struct{ Resource string }
		}
		if json.Unmarshal(line, &entry) == nil { // The last line may be incomplete.
			writes = append(writes, entry.Verb+" "+entry.ObjectRef.Resource)
		}
	}
	return writes, err
}
