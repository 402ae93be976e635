package want

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/mapping"
	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
)

// reader reads one credential's settings, and collects the mistakes in them.
type reader struct {
	name             string
	settings, shared map[string]string
	err              error
}

func (r *reader) get(setting string) string { return cmp.Or(r.settings[setting], r.shared[setting]) }

func (r *reader) fail(setting, advice string) {
	value := fmt.Sprintf("%.80q", r.get(setting))
	if setting == vaultref.SettingTemplate { // it may hold a password
		value = "wrong"
	}
	r.err = errors.Join(r.err, fmt.Errorf("the annotation %s%s.%s is %s: %s", vaultref.Prefix, r.name, setting, value, advice))
}

func (r *reader) want(mount string, containers []string) Want {
	w := Want{Entry: mapping.Entry{Source: r.source(mount), Placeholders: map[string]string{}}, containers: list(r.get(vaultref.SettingContainers))}
	if slices.ContainsFunc(w.containers, func(name string) bool { return !slices.Contains(containers, name) }) {
		r.fail(vaultref.SettingContainers, "the pod has only "+strings.Join(containers, ", "))
	}
	hold := func(field string) string {
		placeholder := mapping.NewPlaceholder()
		w.Placeholders[placeholder] = field
		return placeholder
	}
	mode := strings.ToLower(r.get(vaultref.SettingMode))
	for needs, key := range map[string]string{vaultref.ModeURI: vaultref.SettingURIKey, vaultref.ModeJSON: vaultref.SettingJSONKey} {
		// One that the whole pod shares may be meant for another credential.
		if mode != needs && r.settings[key] != "" || mode == "" && r.shared[key] != "" {
			r.fail(vaultref.SettingMode, key+" needs the mode "+needs)
		}
	}
	switch mode {
	case "", vaultref.ModeClassic:
		w.Env = append(r.variables(vaultref.SettingUserKey, "DBUSER", hold(mapping.Username)), r.variables(vaultref.SettingPasswordKey, "DBPASSWORD", hold(mapping.Password))...)
	case vaultref.ModeURI:
		w.Env = r.variables(vaultref.SettingURIKey, "", r.uri(hold(mapping.Username), hold(mapping.Password)))
	case vaultref.ModeJSON:
		w.Env = r.variables(vaultref.SettingJSONKey, "", hold(mapping.Whole))
	default:
		r.fail(vaultref.SettingMode, "use classic, uri or json")
	}
	return w
}

func (r *reader) source(mount string) mapping.Source {
	role, err := vaultref.Role(r.get(vaultref.SettingRole))
	if err != nil {
		r.fail(vaultref.SettingRole, err.Error())
	}
	if r.get(vaultref.SettingPath) == "" {
		return mapping.Source{Mount: mount, Role: role}
	}
	path, err := vaultref.Path(r.get(vaultref.SettingPath))
	if err != nil {
		r.fail(vaultref.SettingPath, err.Error())
	}
	return mapping.Source{Role: role, Path: path}
}

// variables gives value to each variable that a setting names.
func (r *reader) variables(setting, otherwise, value string) (env []corev1.EnvVar) {
	for _, name := range list(cmp.Or(r.get(setting), otherwise)) {
		env = append(env, corev1.EnvVar{Name: name, Value: value})
	}
	if len(env) == 0 || slices.ContainsFunc(env, func(v corev1.EnvVar) bool { return len(validation.IsEnvVarName(v.Name)) > 0 }) {
		r.fail(setting, "name a variable, or several with commas between them")
	}
	return env
}

var (
	userMark     = regexp.MustCompile(`\{\{ *user(name)? *\}\}`)
	passwordMark = regexp.MustCompile(`\{\{ *password *\}\}`)
	// login is matched as text, because url.Parse refuses a list of hosts.
	login = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.:-]*://)([^/?#]*@)?`)
)

// uri puts the login where the template marks it, or else before the host.
func (r *reader) uri(user, password string) string {
	template := r.get(vaultref.SettingTemplate)
	if userMark.MatchString(template) && passwordMark.MatchString(template) {
		return passwordMark.ReplaceAllLiteralString(userMark.ReplaceAllLiteralString(template, user), password)
	}
	start := login.FindStringSubmatch(template)
	if start == nil || strings.Contains(template, "{{") {
		r.fail(vaultref.SettingTemplate, "write a URL such as postgresql://db:5432/app, or a text with {{user}} and {{password}}")
		return ""
	}
	return start[1] + user + ":" + password + "@" + template[len(start[0]):]
}

func list(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }
