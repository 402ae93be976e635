package rig

import (
	"errors"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// Matcher is a running matcher.
type Matcher struct {
	*Service
	// Data stands in for its emptyDir.
	Data string
}

// StartMatcher runs the chart's matcher with extra flags until the test ends. databaseURL replaces the chart's, so
// that no test can reach the published database. It is a loopback server's, or empty.
func (r *Rig) StartMatcher(t testing.TB, databaseURL string, flags ...string) *Matcher {
	var deployment appsv1.Deployment
	testenv.Check(t, r.getFromRelease("stocktake-matcher", &deployment))

	m := &Matcher{Data: t.TempDir()}
	flags = append(flags, "--database-url="+databaseURL, "--data-dir", m.Data)
	m.Service = testenv.Must(r.newService(&deployment))(t).Standby(flags...)
	testenv.Check(t, m.Start())
	t.Cleanup(func() { testenv.Check(t, errors.Join(m.Stop(), m.CheckLog())) })
	return m
}
