package convert

import "encoding/json"

// fields is a JSON object whose values are not decoded.
type fields map[string]json.RawMessage

// take removes a field and returns its value, or nil if the field is absent.
func (f fields) take(name string) json.RawMessage {
	value := f[name]
	delete(f, name)
	return value
}

// takeObject removes and returns a field whose value is an object. For any other value, it leaves the
// field in place and returns nil.
func (f fields) takeObject(name string) fields {
	var object fields
	if err := json.Unmarshal(f[name], &object); err != nil || object == nil {
		return nil
	}
	delete(f, name)
	return object
}

// put sets a field, unless the value is nil.
func (f fields) put(name string, value json.RawMessage) {
	if value != nil {
		f[name] = value
	}
}

// moveTo moves each of the named fields that is present to another object.
func (f fields) moveTo(target fields, names ...string) {
	for _, name := range names {
		target.put(name, f.take(name))
	}
}

func (f fields) encode() json.RawMessage {
	if f == nil {
		return nil
	}
	data, _ := json.Marshal(f) // This cannot fail, because every value is valid JSON.
	return data
}
