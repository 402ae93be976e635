package engine

import (
	"context"
	"slices"
	"strings"
)

const (
	// maxNames ends the search for one advisory's aliases. Its own are always kept.
	maxNames = 2000

	aliasesQuery = `SELECT alias FROM vulnerability_aliases WHERE name = ? COLLATE NOCASE`
	// referrersQuery leaves out the distributions' own names. Some have one for each of a CVE's thousand packages.
	referrersQuery = `SELECT a.name FROM vulnerability_aliases a WHERE a.alias = ? COLLATE NOCASE AND EXISTS (
		SELECT 1 FROM vulnerability_handles v CROSS JOIN affected_package_handles p
		WHERE v.name = a.name COLLATE NOCASE AND p.vulnerability_id = v.id AND +p.operating_system_id IS NULL)`
)

// aliasesOf returns an advisory's own aliases, and the names that other sources have for the same vulnerability.
func (d *database) aliasesOf(ctx context.Context, id string, own []string) ([]string, error) {
	all := append([]string{id}, own...)
	for i := 0; i < len(all) && len(all) < maxNames; i++ {
		referrers, err := d.texts(ctx, referrersQuery, all[i])
		if err != nil {
			return nil, err
		}
		for _, other := range append(referrers, all[i]) {
			itsAliases, err := d.texts(ctx, aliasesQuery, other)
			if err != nil {
				return nil, err
			}
			if itsNames := append(itsAliases, other); isPartOf(itsNames, all) {
				all = append(all, slices.DeleteFunc(itsNames, func(name string) bool { return slices.Contains(all, name) })...)
			}
		}
	}
	return sortedSet(slices.DeleteFunc(all, func(name string) bool { return strings.EqualFold(name, id) })), nil
}

// isPartOf takes the names of two advisories that share one. It reports whether the first is about a single
// vulnerability that the second is about too. One that bundles several CVEs would join them all.
func isPartOf(other, advisory []string) bool {
	theirs, ours := cvesAmong(other), cvesAmong(advisory)
	return len(theirs) == 0 || len(theirs) == 1 && (len(ours) == 0 || slices.Contains(ours, theirs[0]))
}

func cvesAmong(names []string) (cves []string) {
	for _, name := range names {
		if name = strings.ToUpper(name); strings.HasPrefix(name, "CVE-") {
			cves = append(cves, name)
		}
	}
	return sortedSet(cves)
}

// knownAdvisories joins the tables in memory. SQLite would need temporary files, and may have nowhere to write them.
func (d *database) knownAdvisories(ctx context.Context, yield func(name string) error) error {
	var (
		id          int64
		name, alias string
	)
	affectsSomething := map[int64]bool{}
	err := d.forEachRow(ctx, `SELECT DISTINCT vulnerability_id FROM affected_package_handles
		UNION ALL SELECT vulnerability_id FROM affected_cpe_handles`, nil, []any{&id}, func() error {
		affectsSomething[id] = true
		return nil
	})
	if err != nil {
		return err
	}

	known, yielded := nameSet{}, nameSet{}
	yieldOnce := func(name string) error {
		if yielded.has(name) {
			return nil
		}
		yielded.add(name)
		return yield(name)
	}
	const standing = `SELECT id, name FROM vulnerability_handles WHERE status NOT IN ('rejected', 'withdrawn')`
	err = d.forEachRow(ctx, standing, nil, []any{&id, &name}, func() error {
		if !affectsSomething[id] {
			return nil
		}
		known.add(name)
		return yieldOnce(name)
	})
	if err != nil {
		return err
	}
	return d.forEachRow(ctx, `SELECT name, alias FROM vulnerability_aliases`, nil, []any{&name, &alias}, func() error {
		if !known.has(name) {
			return nil
		}
		return yieldOnce(alias)
	})
}
