package syftfix

import (
	"encoding/json"
	"strings"
)

// typeCheck reports whether Syft can decode a JSON value.
type typeCheck func(json.RawMessage) bool

// packageJSONFields lists the fields that Syft reads, in lower case. Syft drops the whole package if one of them has
// an unexpected type.
var packageJSONFields = map[string]typeCheck{
	"author":          isPerson,
	"authors":         isPersonOrList,
	"contributors":    isPersonOrList,
	"dependencies":    decodesAs[map[string]string],
	"description":     decodesAs[string],
	"devdependencies": decodesAs[map[string]string],
	"homepage":        decodesAs[string],
	"latest":          decodesAs[[]string],
	"maintainers":     isPersonOrList,
	"name":            decodesAs[string],
	"private":         decodesAs[bool],
	"repository":      isRepository,
	"version":         decodesAs[string],
}

// fixPackageJSON repairs or removes the fields that would stop Syft from listing a package that Node can load.
func fixPackageJSON(data []byte) []byte {
	data = trimBOM(data)
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return data // Syft reports the syntax error.
	}

	changed := false
	for key, value := range fields {
		isValid, readBySyft := packageJSONFields[strings.ToLower(key)]
		if !readBySyft {
			continue
		}
		// Node ignores a key such as "Version", but Go's JSON decoder treats it as "version".
		hasWrongCase := key != strings.ToLower(key) && key != "devDependencies"
		if !hasWrongCase && isValid(value) {
			continue
		}

		changed = true
		if repaired, ok := repairField(key, value, isValid); ok && !hasWrongCase {
			fields[key] = repaired
		} else {
			delete(fields, key)
		}
	}

	if changed {
		data, _ = json.Marshal(fields) // The values were decoded from JSON, so they encode.
	}
	return data
}

// repairField replaces a list with its first element, and a numeric version with a string.
func repairField(key string, value json.RawMessage, isValid typeCheck) (json.RawMessage, bool) {
	var list []json.RawMessage
	if err := json.Unmarshal(value, &list); err == nil && len(list) > 0 && isValid(list[0]) {
		return list[0], true
	}
	if key == "version" && decodesAs[float64](value) {
		return json.RawMessage(`"` + string(value) + `"`), true
	}
	return nil, false
}

func decodesAs[T any](value json.RawMessage) bool { return json.Unmarshal(value, new(T)) == nil }

func isRepository(value json.RawMessage) bool {
	return decodesAs[string](value) || decodesAs[map[string]string](value)
}

func isPerson(value json.RawMessage) bool {
	type person struct{ Name, Email, URL string }
	return decodesAs[string](value) || decodesAs[person](value)
}

func isPersonOrList(value json.RawMessage) bool {
	var people []json.RawMessage
	if err := json.Unmarshal(value, &people); err != nil {
		return isPerson(value)
	}
	for _, person := range people {
		if !isPerson(person) {
			return false
		}
	}
	return true
}
