package engine

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// aliasIndex maps a name in upper case to the advisories that have it, each as the list of all its names. It is held in
// memory because the database has no index by which to look an alias up.
type aliasIndex map[string][][]string

// loadAliases leaves out the distributions' advisories. Some have a name for each of a CVE's thousand packages.
func (d *database) loadAliases(ctx context.Context) (aliasIndex, error) {
	var name, alias string
	namesOf := map[string][]string{}
	const aboutLibraries = `SELECT v.name FROM affected_package_handles p
		CROSS JOIN vulnerability_handles v ON v.id = p.vulnerability_id WHERE p.operating_system_id IS NULL`
	err := d.forEachRow(ctx, aboutLibraries, nil, []any{&name}, func() error {
		namesOf[name] = []string{name}
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = d.forEachRow(ctx, `SELECT name, alias FROM vulnerability_aliases`, nil, []any{&name, &alias}, func() error {
		if names, wanted := namesOf[name]; wanted {
			namesOf[name] = append(names, alias)
		}
		return nil
	})

	index := aliasIndex{}
	for _, advisory := range slices.Sorted(maps.Keys(namesOf)) {
		for _, name := range namesOf[advisory] {
			key := strings.ToUpper(name)
			index[key] = append(index[key], namesOf[advisory])
		}
	}
	return index, err
}

func (index aliasIndex) has(name string) bool { return index[strings.ToUpper(name)] != nil }

// aliasesOf returns an advisory's own aliases, and the names that other sources have for the same vulnerability.
func (index aliasIndex) aliasesOf(id string, own []string) []string {
	all := append([]string{id}, own...)
	isNew := func(name string) bool { return !slices.Contains(all, name) }
	for i := 0; i < len(all); i++ {
		for _, other := range index[strings.ToUpper(all[i])] {
			if slices.ContainsFunc(other, isNew) && isPartOf(other, all) {
				all = append(all, other...)
			}
		}
	}
	return sortedSet(slices.DeleteFunc(all, func(name string) bool { return strings.EqualFold(name, id) }))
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
	const inForce = `SELECT id, name FROM vulnerability_handles WHERE status NOT IN ('rejected', 'withdrawn')`
	err = d.forEachRow(ctx, inForce, nil, []any{&id, &name}, func() error {
		if !affectsSomething[id] {
			return nil
		}
		known.add(name)
		// A distribution may file a fix under GitHub's name. That does not say what else the vulnerability is in.
		if strings.HasPrefix(name, "GHSA-") && !d.aliases.has(name) {
			return nil
		}
		return yieldOnce(name)
	})
	if err != nil {
		return err
	}
	return d.forEachRow(ctx, `SELECT name, alias FROM vulnerability_aliases`, nil, []any{&name, &alias}, func() error {
		// Any other alias would not lead to the findings of other sources.
		isLinked := strings.HasPrefix(alias, "CVE-") || d.aliases.has(alias)
		if !known.has(name) || !isLinked {
			return nil
		}
		return yieldOnce(alias)
	})
}
