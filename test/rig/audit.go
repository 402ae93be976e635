package rig

import (
	"bytes"
	"encoding/json"
	"os"
)

// auditPolicy has the API server log each write that a ServiceAccount attempts, apart from Leases and
// questions about rights.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: None, resources: [{group: coordination.k8s.io}, {group: authorization.k8s.io}]}
  - {level: Metadata, userGroups: ["system:serviceaccounts"], verbs: [create, update, patch, delete]}
`

// Writes lists those writes so far, each as its verb and resource.
func (p *ControlPlane) Writes() (writes []string, err error) {
	log, err := os.ReadFile(p.audit)
	for line := range bytes.Lines(log) {
		var entry struct {
			Verb      string
			ObjectRef struct{ Resource string }
		}
		if json.Unmarshal(line, &entry) == nil { // the last may be half written
			writes = append(writes, entry.Verb+" "+entry.ObjectRef.Resource)
		}
	}
	return writes, err
}
