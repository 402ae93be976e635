package correct

import (
	"encoding/json"
	"strings"
)

// person is an author as Syft reads one that is not a string.
type person struct{ Name, Email, URL string }

func fits[T any](value json.RawMessage) bool { return json.Unmarshal(value, new(T)) == nil }

func isPerson(value json.RawMessage) bool { return fits[string](value) || fits[person](value) }

func arePeople(value json.RawMessage) bool {
	var people []json.RawMessage
	if json.Unmarshal(value, &people) != nil {
		return isPerson(value)
	}
	for _, one := range people {
		if !isPerson(one) {
			return false
		}
	}
	return true
}

// shapes holds the fields that Syft reads, in lower case. It drops the whole package if one has another shape.
var shapes = map[string]func(json.RawMessage) bool{
	"name": fits[string], "version": fits[string], "homepage": fits[string], "description": fits[string],
	"latest": fits[[]string], "private": fits[bool],
	"dependencies": fits[map[string]string], "devdependencies": fits[map[string]string],
	"author": isPerson, "authors": arePeople, "contributors": arePeople, "maintainers": arePeople,
	"repository": func(value json.RawMessage) bool { return fits[string](value) || fits[map[string]string](value) },
}

// packageJSON removes what would keep Syft from listing a package that Node loads.
func packageJSON(data []byte) []byte {
	data = withoutBOM(data)
	var fields map[string]json.RawMessage
	if json.Unmarshal(data, &fields) != nil {
		return data // Syft reports it
	}
	changed := false
	for key, value := range fields {
		fitting, read := shapes[strings.ToLower(key)]
		if read && key != strings.ToLower(key) && key != "devDependencies" { // Node heeds the case of a key, and Go does not
			changed = true
			delete(fields, key)
			continue
		} else if !read || fitting(value) {
			continue
		}
		var list []json.RawMessage
		switch changed = true; {
		case json.Unmarshal(value, &list) == nil && len(list) > 0 && fitting(list[0]):
			fields[key] = list[0]
		case key == "version" && fits[float64](value):
			fields[key] = json.RawMessage(`"` + string(value) + `"`)
		default:
			delete(fields, key)
		}
	}
	if changed {
		data, _ = json.Marshal(fields) // it was decoded from JSON
	}
	return data
}
