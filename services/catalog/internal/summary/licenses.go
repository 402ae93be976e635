package summary

import "github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"

// License is one licence, or one expression that offers a choice, with all that has it.
type License struct {
	// Name is empty for the packages whose licence is not known.
	Name string
	// Packages lists the distinct packages. One version at two paths is two.
	Packages []storage.PackageID
	// Workloads counts those packages in each workload that has any.
	Workloads []Licensed
}

// Licensed is a workload with the number of its packages that have a licence.
type Licensed struct {
	*Workload
	Packages int
}

// CountLicense returns the licence with those of some packages that are in use.
func (inv *Inventory) CountLicense(
	name string, packages []storage.PackageID, usesOf func(storage.PackageID) []Use,
) License {
	license := License{Name: name}
	// Both are indexed like Workloads. latest is the number of the last package that was counted, from 1.
	counts, latest := make([]int32, len(inv.Workloads)), make([]int32, len(inv.Workloads))
	for _, id := range packages {
		uses := usesOf(id)
		if len(uses) > 0 {
			license.Packages = append(license.Packages, id)
		}
		for _, in := range uses {
			if w := inv.uses[in].workload; w != nil && latest[w.index] != int32(len(license.Packages)) {
				latest[w.index] = int32(len(license.Packages))
				counts[w.index]++
			}
		}
	}
	for i, count := range counts {
		if count > 0 {
			license.Workloads = append(license.Workloads, Licensed{Workload: inv.Workloads[i], Packages: int(count)})
		}
	}
	return license
}
