package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// maxListedUpgrades limits the table, except with -o wide.
const maxListedUpgrades = 10

func (a *app) newFixesCommand() *cobra.Command {
	var flags findingsFlags
	command := &cobra.Command{
		Use:   "fixes [[NAMESPACE/]KIND/NAME | IMAGE]",
		Short: "List the few upgrades that remove the most risk",
		Long: `List the upgrades that remove the most risk, in all namespaces unless -n is given.

Images that share a base are one line, because a newer base fixes them all. Any other line is one package that came
with an application. -o wide lists every upgrade, with a row for each of its packages.`,
		Example: `  kubectl sbom fixes
  kubectl sbom fixes --owner payments -o wide`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeWith(imageNames),
		PreRunE:           flags.parse,
		RunE: a.withCluster(func(ctx context.Context, c *cluster.Cluster, _ []string) error {
			return a.runFixes(ctx, c, flags.query)
		}),
	}
	a.addScopeFlags(command, &flags)
	flags.addRiskFlags(command)
	a.addOutputFlag(command)
	return command
}

func (a *app) runFixes(ctx context.Context, c *cluster.Cluster, query catalogapi.FindingsQuery) error {
	query.Namespace = a.explicitNamespace(c)
	result, err := cluster.QueryCatalog[catalogapi.FixesResult](ctx, c, "fixes?"+query.Values().Encode())
	if err != nil {
		return err
	}
	if _, ok := exitCodeByAnswer[result.Answer]; !ok {
		return errNoVerdict
	}
	if a.format.isStructured() {
		return a.printStructured(result)
	}

	if len(result.Upgrades) > 0 {
		err = a.printUpgrades(&result)
		a.notef("")
	}
	if result.Unfixable > 0 {
		a.notef("No version is known to fix %s, which vulns lists.", english.Plural(result.Unfixable, "finding", ""))
	}
	a.printVerdict(&result.Verdict)
	return err
}

func (a *app) printUpgrades(result *catalogapi.FixesResult) error {
	t := a.newTable("RISK", "FINDINGS", "KEV", "ORIGIN", "~UPGRADE", "~IMAGES", "~OWNERS", "+PATH", "+ADVISORIES")
	list := func(names sets.Set[string]) string { return strings.Join(sets.List(names), ",") }
	if a.format != formatWide {
		t.limit = maxListedUpgrades
		list = func(names sets.Set[string]) string { return firstAndCount(sets.List(names)) }
	}

	for i := range result.Upgrades {
		upgrade := &result.Upgrades[i]
		images, owners := imagesAndOwners(result, upgrade)
		cells := []string{
			strconv.FormatFloat(upgrade.Risk, 'f', 1, 64), strconv.Itoa(upgrade.Findings),
			strconv.Itoa(upgrade.KnownExploited), string(upgrade.Origin),
		}
		if upgrade.Origin == catalogapi.OriginBase || len(upgrade.Packages) != 1 {
			t.addRow(append(cells, baseText(upgrade), list(images), list(owners), "", "")...)
			a.addPackageRows(t, upgrade.Packages)
			continue
		}
		p := &upgrade.Packages[0]
		t.addRow(append(cells,
			upgradeText(p), list(images), list(owners), p.Package.Path, strings.Join(p.Advisories, ","))...)
	}
	return a.flushAndCount(t)
}

// addPackageRows lists the packages of a base below its own row, with -o wide.
func (a *app) addPackageRows(t *table, packages []catalogapi.PackageUpgrade) {
	if a.format != formatWide {
		return
	}
	for i := range packages {
		p := &packages[i]
		t.addRow("", "", "", "", "  "+upgradeText(p), "", "", p.Package.Path, strings.Join(p.Advisories, ","))
	}
}

func upgradeText(p *catalogapi.PackageUpgrade) string {
	return fmt.Sprintf("%s %s -> %s", p.Package.Name, p.Package.Version, p.To)
}

// baseText names a base and its riskiest package, as in "debian 12 (sha256:1f2e3d4c5b6a): libssl3 +4".
func baseText(upgrade *catalogapi.Upgrade) string {
	var names []string
	for _, p := range upgrade.Packages {
		names = append(names, p.Package.Name)
	}
	return cmp.Or(upgrade.Base, "packages") + ": " + firstAndCount(names)
}

func imagesAndOwners(result *catalogapi.FixesResult, upgrade *catalogapi.Upgrade) (images, owners sets.Set[string]) {
	images, owners = sets.New[string](), sets.New[string]()
	for _, index := range upgrade.Images {
		image := &result.Images[index]
		images.Insert(image.Name())
		for _, workload := range image.Workloads {
			owners.Insert(workload.Owner)
		}
	}
	return images, owners.Delete("")
}
