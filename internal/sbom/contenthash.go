package sbom

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// linkDepth is how many references in a row the hash follows, as from a relationship to a set of licences, and
// from there to one licence.
const linkDepth = 2

var (
	// idKeys are the fields in which an element states its own identifier.
	idKeys = []string{"bom-ref", "SPDXID", "spdxId", "@id"}
	// verbatimKeys name a package, so their values count even if they look like a timestamp or a UUID.
	verbatimKeys = []string{"name", "version", "versionInfo", "software_packageVersion", "purl"}

	uuidPattern = regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)
	// numberedID matches the SPDX 3 identifiers that are numbered in the order of writing.
	// Examples: "_:Hash-3", "SPDXRef:Relationship-12".
	numberedID = regexp.MustCompile(`^(_:\S+|SPDXRef:[A-Za-z_]+-\d+)$`)
)

// ContentHash returns a hash that is equal for two SBOMs that say the same, in any JSON format. It ignores
// timestamps, UUIDs, numbered identifiers, white space, and the order of keys and of array elements. A reference to
// an ignored identifier counts as the element that it points to, so a changed dependency changes the hash.
//
// ImageScans store the result. After a change to this function, an output that cannot be read gains one revision.
func ContentHash(data []byte) (string, error) {
	// This also limits the depth of the recursion.
	if !json.Valid(data) {
		return "", errors.New("it is not valid JSON")
	}

	var elements map[string]hashSum
	for depth := 0; ; depth++ {
		pass := hashPass{decoder: json.NewDecoder(bytes.NewReader(data)), known: elements, found: map[string]hashSum{}}
		pass.decoder.UseNumber()
		sum, _, err := pass.value("")
		if err != nil {
			return "", err
		}
		if len(pass.found) == 0 || depth == linkDepth {
			return fmt.Sprintf("sha256:%x", sum), nil
		}
		elements = pass.found
	}
}

type hashSum = [sha256.Size]byte

// hashPass reads a document once. It keeps only hashes, so it needs far less memory than the decoded document.
type hashPass struct {
	decoder *json.Decoder
	// known and found hold the hash of each element whose identifier is ignored, from the pass before and this one.
	known, found map[string]hashSum
}

// value hashes the next value, which belongs to the given key. If it is a string, value also returns its text.
func (p *hashPass) value(key string) (sum hashSum, text string, err error) {
	token, err := p.decoder.Token()
	if err != nil {
		return sum, "", err
	}
	switch token := token.(type) {
	case string:
		return p.text(key, token), token, nil
	case json.Delim:
		sum, err = p.container(token)
		return sum, "", err
	}
	return sha256.Sum256(fmt.Append([]byte("="), token)), "", nil
}

func (p *hashPass) text(key, text string) hashSum {
	if !slices.Contains(verbatimKeys, key) {
		if element, ok := p.known[text]; ok {
			return sha256.Sum256(append([]byte("*"), element[:]...))
		}
		text = stablePart(text)
	}
	return sha256.Sum256([]byte(`"` + text))
}

// container hashes the rest of an array or an object.
func (p *hashPass) container(opening json.Delim) (hashSum, error) {
	var members []hashSum
	var id string
	for p.decoder.More() {
		key, err := p.key(opening)
		if err != nil {
			return hashSum{}, err
		}
		sum, text, err := p.value(key)
		if err != nil {
			return hashSum{}, err
		}
		if slices.Contains(idKeys, key) {
			id = text
		}
		members = append(members, sha256.Sum256(append(sum[:], key...)))
	}

	sum := hashUnordered(opening, members)
	if stablePart(id) != id {
		p.found[id] = sum
	}
	_, err := p.decoder.Token()
	return sum, err
}

// key reads the key of an object's next member. The elements of an array have none.
func (p *hashPass) key(opening json.Delim) (string, error) {
	if opening == '[' {
		return "", nil
	}
	token, err := p.decoder.Token()
	key, _ := token.(string)
	return key, err
}

func hashUnordered(opening json.Delim, members []hashSum) hashSum {
	slices.SortFunc(members, func(a, b hashSum) int { return bytes.Compare(a[:], b[:]) })
	hash := sha256.New()
	hash.Write([]byte{byte(opening)})
	for i := range members {
		hash.Write(members[i][:])
	}
	return hashSum(hash.Sum(nil))
}

// stablePart replaces what differs between two scans of one image with a placeholder.
func stablePart(text string) string {
	const dashesInUUID = 4
	switch {
	case isTimestamp(text):
		return "\x00time"
	case numberedID.MatchString(text):
		return "\x00id"
	case strings.Count(text, "-") >= dashesInUUID:
		return uuidPattern.ReplaceAllLiteralString(text, "\x00uuid")
	}
	return text
}

func isTimestamp(text string) bool {
	if len(text) <= len(time.DateOnly) || text[len(time.DateOnly)] != 'T' {
		return false
	}
	_, err := time.Parse(time.RFC3339, text)
	return err == nil
}
