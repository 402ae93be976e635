package annotation

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/mapping"
	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
)

var (
	userToken     = regexp.MustCompile(`\{\{ *user(name)? *\}\}`)
	passwordToken = regexp.MustCompile(`\{\{ *password *\}\}`)
	// schemeAndUserinfo matches the start of a URL. url.Parse is not used because it rejects a list of hosts.
	schemeAndUserinfo = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.:-]*://)([^/?#]*@)?`)
)

// credentialParser parses the settings of one credential. It collects errors, so the user sees all of them at once.
type credentialParser struct {
	name        string
	settings    map[string]string
	podSettings map[string]string
	errs        []error
}

func (p *credentialParser) get(setting string) string {
	return cmp.Or(p.settings[setting], p.podSettings[setting])
}

func (p *credentialParser) invalid(setting, advice string) {
	value := fmt.Sprintf("%.80q", p.get(setting))
	if setting == vaultref.SettingTemplate {
		value = "invalid" // A template may contain a password, so it is not quoted.
	}
	p.errs = append(p.errs, fmt.Errorf("the annotation %s%s.%s is %s: %s",
		vaultref.Prefix, p.name, setting, value, advice))
}

func (p *credentialParser) parse(mount string, podContainers []string) Credential {
	entry := mapping.Entry{Source: p.source(mount), Placeholders: map[string]string{}}
	containers := p.containers(podContainers)
	env := p.env(entry)
	return Credential{Entry: entry, Env: env, containers: containers}
}

func (p *credentialParser) source(mount string) mapping.Source {
	role, err := vaultref.Role(p.get(vaultref.SettingRole))
	if err != nil {
		p.invalid(vaultref.SettingRole, err.Error())
	}
	if p.get(vaultref.SettingPath) == "" {
		return mapping.Source{Mount: mount, Role: role}
	}

	path, err := vaultref.Path(p.get(vaultref.SettingPath))
	if err != nil {
		p.invalid(vaultref.SettingPath, err.Error())
	}
	return mapping.Source{Role: role, Path: path}
}

func (p *credentialParser) containers(podContainers []string) []string {
	names := splitList(p.get(vaultref.SettingContainers))
	isUnknown := func(name string) bool { return !slices.Contains(podContainers, name) }
	if slices.ContainsFunc(names, isUnknown) {
		p.invalid(vaultref.SettingContainers, "the pod has only "+strings.Join(podContainers, ", "))
	}
	return names
}

// env returns the environment variables for the credential's mode, and adds their placeholders to the entry.
func (p *credentialParser) env(entry mapping.Entry) []corev1.EnvVar {
	mode := strings.ToLower(p.get(vaultref.SettingMode))
	p.checkSettingHasMode(vaultref.SettingURIKey, vaultref.ModeURI, mode)
	p.checkSettingHasMode(vaultref.SettingJSONKey, vaultref.ModeJSON, mode)

	switch mode {
	case "", vaultref.ModeClassic:
		return slices.Concat(
			p.envVars(vaultref.SettingUserKey, "DBUSER", entry.AddPlaceholder(mapping.FieldUsername)),
			p.envVars(vaultref.SettingPasswordKey, "DBPASSWORD", entry.AddPlaceholder(mapping.FieldPassword)),
		)
	case vaultref.ModeURI:
		uri := p.uri(entry.AddPlaceholder(mapping.FieldUsername), entry.AddPlaceholder(mapping.FieldPassword))
		return p.envVars(vaultref.SettingURIKey, "", uri)
	case vaultref.ModeJSON:
		return p.envVars(vaultref.SettingJSONKey, "", entry.AddPlaceholder(mapping.FieldAll))
	default:
		p.invalid(vaultref.SettingMode, "use classic, uri or json")
		return nil
	}
}

// checkSettingHasMode rejects a setting that the credential's mode would ignore.
func (p *credentialParser) checkSettingHasMode(setting, requiredMode, mode string) {
	if p.settings[setting] != "" && mode != requiredMode {
		p.invalid(vaultref.SettingMode, setting+" needs the mode "+requiredMode)
	}
}

// envVars returns a variable with the given value for each name that the setting lists.
func (p *credentialParser) envVars(setting, defaultName, value string) []corev1.EnvVar {
	names := splitList(cmp.Or(p.get(setting), defaultName))
	isInvalid := func(name string) bool { return len(validation.IsEnvVarName(name)) > 0 }
	if len(names) == 0 || slices.ContainsFunc(names, isInvalid) {
		p.invalid(setting, "name an environment variable, or several with commas between them")
	}

	var env []corev1.EnvVar
	for _, name := range names {
		env = append(env, corev1.EnvVar{Name: name, Value: value})
	}
	return env
}

// uri replaces {{user}} and {{password}} in the template. A template without them must be a URL, and gets the user
// name and password before its host.
func (p *credentialParser) uri(user, password string) string {
	template := p.get(vaultref.SettingTemplate)
	if userToken.MatchString(template) && passwordToken.MatchString(template) {
		withUser := userToken.ReplaceAllLiteralString(template, user)
		return passwordToken.ReplaceAllLiteralString(withUser, password)
	}

	match := schemeAndUserinfo.FindStringSubmatch(template)
	if match == nil || strings.Contains(template, "{{") {
		p.invalid(vaultref.SettingTemplate,
			"write a URL such as postgresql://db:5432/app, or any text that contains {{user}} and {{password}}")
		return ""
	}
	scheme := match[1]
	hostAndPath := template[len(match[0]):]
	return scheme + user + ":" + password + "@" + hostAndPath
}

// splitList splits text at commas and white space.
func splitList(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }
