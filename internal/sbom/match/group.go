package match

import (
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
)

// topLevelDomains start or end too many groups to make two of them alike.
var topLevelDomains = []string{"com", "io", "net", "org"}

// isInSimilarGroup reports whether only its group rules a package out, and the target's could be a mistake for it.
// Unrelated groups often have artifacts of the same name, such as "core".
func (t target) isInSimilarGroup(id identity) bool {
	if t.similarOnly || t.matchNamespace(id) != None {
		return false
	}
	inAnyGroup := t
	inAnyGroup.namespace = ""
	return inAnyGroup.matchName(id) != None && groupsAreSimilar(t.namespace, id.namespace)
}

// nameWithGroup returns a name that shows the group. Outside Maven, a package's own name does.
func nameWithGroup(p sbom.Package, id identity) string {
	if id.purlType != "maven" {
		return p.Name
	}
	return p.Group + ":" + p.Name
}

// groupsAreSimilar reports whether the longer group has most of the shorter one's words.
func groupsAreSimilar(a, b string) bool {
	shorter, longer := groupWords(a), groupWords(b)
	if len(shorter) > len(longer) {
		shorter, longer = longer, shorter
	}
	shared := 0
	for _, word := range shorter {
		isAlike := func(other string) bool { return wordsAreSimilar(word, other) || differByTypo(word, other) }
		if slices.ContainsFunc(longer, isAlike) {
			shared++
		}
	}
	return 2*shared > len(shorter)
}

func groupWords(group string) []string {
	return slices.DeleteFunc(splitWords(group), func(word string) bool { return slices.Contains(topLevelDomains, word) })
}

// differByTypo reports whether two words of five letters or more differ in at most two adjacent ones.
func differByTypo(a, b string) bool {
	if max(len(a), len(b)) < 5 {
		return false
	}
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return max(len(a), len(b)) <= 2
}
