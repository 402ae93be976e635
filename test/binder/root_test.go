package binder

import "testing"

func TestAnUnreadableBindingRootFailsOnlyItsOwnWorkload(t *testing.T) {
	t.Parallel()
	admin := newFixture(t)
	admin.add("apps/v1", "Deployment", "web, labels: {tier: web}", envFromDeploymentSpec)
	ann := admin.newUser("ann")
	ann.grant("db", "--verb get --resource secrets --resource-name db")
	ann.grant("create", "--verb create --resource secrets")
	ann.grant("web", "--verb patch --resource deployments")
	binding := ann.addBinding("db", bindingUsesDB+", "+selectsWebTier)
	ann.awaitReady(binding)

	// The workload is bound, and now takes its root from a Secret that the author may not read.
	admin.add("v1", "Secret", "later", "stringData: {ROOT: /private}")
	ann.awaitNotReady(binding, "NotPermitted", "may not get secrets later")

	other := admin.addDeployment("other", "tier: web")
	admin.awaitValues(other, appContainer+mountPaths, "/bindings/db")
	ann.awaitNotReady(binding, "NotPermitted", "Deployment web")
}
