package annotation

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
)

// settings are annotations without their prefix.
type settings = map[string]string

func newPod(s settings) *corev1.Pod {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c0"}, {Name: "c1"}}}}
	pod.Annotations = map[string]string{}
	for key, value := range s {
		pod.Annotations[vaultref.Prefix+key] = value
	}
	return pod
}

// describeEnv returns a credential's environment variables, with <field> in place of each placeholder.
func describeEnv(credential Credential) map[string]string {
	env := map[string]string{}
	for _, variable := range credential.Env {
		env[variable.Name] = vaultref.Placeholder.ReplaceAllStringFunc(variable.Value, func(placeholder string) string {
			return "<" + credential.Placeholders[placeholder] + ">"
		})
	}
	return env
}

func TestEachModeProducesItsEnvVars(t *testing.T) {
	tests := []struct {
		name     string
		settings settings
		wantPath string
		wantEnv  map[string]string
	}{{
		name:     "classic is the default",
		settings: settings{"db.role": "app"},
		wantPath: "databases/creds/app",
		wantEnv:  map[string]string{"DBUSER": "<username>", "DBPASSWORD": "<password>"},
	}, {
		name:     "pod settings apply to a credential",
		settings: settings{"cluster": "pg", "role": "app", "db.env-key-dbuser": "A, B"},
		wantPath: "pg/creds/app",
		wantEnv:  map[string]string{"A": "<username>", "B": "<username>", "DBPASSWORD": "<password>"},
	}, {
		name:     "uri replaces the userinfo of a URL",
		settings: settings{"role": "app", "mode": "uri", "db.env-key-uri": "URL", "db.template": "pg://old@a,b/app"},
		wantPath: "databases/creds/app",
		wantEnv:  map[string]string{"URL": "pg://<username>:<password>@a,b/app"},
	}, {
		name:     "uri fills in a template",
		settings: settings{"role": "app", "mode": "uri", "db.env-key-uri": "DSN", "db.template": "{{user}}/{{ password }}"},
		wantPath: "databases/creds/app",
		wantEnv:  map[string]string{"DSN": "<username>/<password>"},
	}, {
		name:     "json holds the whole secret",
		settings: settings{"role": "app", "db.mode": "json", "db.env-key-json": "ALL", "db.path": "secret/data/a"},
		wantPath: "secret/data/a",
		wantEnv:  map[string]string{"ALL": "<*>"},
	}}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			credentials, err := Parse(newPod(tc.settings), "databases")
			if err != nil || len(credentials) != 1 {
				t.Fatalf("got %d credentials and error %v, want 1", len(credentials), err)
			}
			if got := credentials[0].ReadPath(); got != tc.wantPath {
				t.Errorf("got path %s, want %s", got, tc.wantPath)
			}
			if diff := cmp.Diff(tc.wantEnv, describeEnv(credentials[0])); diff != "" {
				t.Errorf("environment variables (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAnInvalidAnnotationIsNamedInTheError(t *testing.T) {
	tests := []struct {
		name      string
		settings  settings
		wantCause string
	}{{
		name:      "no credentials",
		wantCause: "asks for 0 credentials",
	}, {
		name:      "a role that is a path",
		settings:  settings{"db.role": "../../sys/mounts"},
		wantCause: `db.role is "../../sys/mounts"`,
	}, {
		name:      "a mount with dot segments",
		settings:  settings{"db.role": "app", "cluster": "a/../b"},
		wantCause: `cluster is "a/../b"`,
	}, {
		name:      "a misspelled setting",
		settings:  settings{"db.rolle": "app"},
		wantCause: "db.rolle is not known",
	}, {
		name:      "an unknown mode",
		settings:  settings{"db.role": "app", "db.mode": "file"},
		wantCause: `db.mode is "file"`,
	}, {
		name:      "a uri setting without a mode",
		settings:  settings{"db.role": "app", "db.env-key-uri": "URL", "db.template": "pg://db"},
		wantCause: "env-key-uri needs the mode uri",
	}, {
		name:      "a json setting in another mode",
		settings:  settings{"db.role": "app", "mode": "classic", "db.env-key-json": "ALL"},
		wantCause: "env-key-json needs the mode json",
	}, {
		name:      "a template that is not a URL",
		settings:  settings{"db.role": "app", "db.mode": "uri", "db.env-key-uri": "URL", "db.template": "db:5432"},
		wantCause: "db.template is invalid",
	}, {
		name:      "the uri mode without a variable",
		settings:  settings{"db.role": "app", "db.mode": "uri", "db.template": "pg://db"},
		wantCause: `db.env-key-uri is ""`,
	}, {
		name:      "an unknown container",
		settings:  settings{"db.role": "app", "db.containers": "c2"},
		wantCause: "the pod has only c0, c1",
	}, {
		name:      "two credentials with the same variable",
		settings:  settings{"a.role": "app", "b.role": "app"},
		wantCause: "the variable DBUSER twice",
	}}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			_, err := Parse(newPod(tc.settings), "databases")
			if err == nil || !strings.Contains(err.Error(), tc.wantCause) {
				t.Errorf("got error %v, want %q", err, tc.wantCause)
			}
		})
	}
}
