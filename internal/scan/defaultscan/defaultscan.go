// Package defaultscan describes the scan that the watcher maintains from the chart's defaultScan values.
package defaultscan

import kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"

const (
	// ManagedByLabel has the value Manager on the default scan. A scan without it belongs to a user.
	ManagedByLabel = "app.kubernetes.io/managed-by"
	// Manager is also the watcher's name as a field manager.
	Manager = "stocktake-watcher"
)

// Settings is the value of the watcher's --default-scan flag.
type Settings struct {
	// Name is the name of the scan, which is in the release namespace.
	Name string `json:"name"`
	// Owner names the chart's ServiceAccount that owns the scan, so that uninstalling the chart deletes it.
	Owner string `json:"owner"`
	// Spec is nil if the default scan is turned off.
	Spec *kusari.NamespaceScanSpec `json:"spec,omitempty"`
}

// IsManaged reports whether the watcher created a scan.
func IsManaged(scan *kusari.NamespaceScan) bool { return scan.Labels[ManagedByLabel] == Manager }
