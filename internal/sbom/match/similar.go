package match

import (
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
)

// Candidate is a package that may be similar to a searched package.
type Candidate struct {
	sbom.Package
	// Images identifies the images that contain the package. The caller chooses the numbering.
	Images []int
}

// imageEcosystem stands for the packages of one type in one image.
type imageEcosystem struct {
	image    int
	purlType string
}

// SimilarKeys returns the index keys under which a similar package may be stored, out of all keys in the index.
func (q *Query) SimilarKeys(allKeys []string) []string {
	var keys []string
	for _, t := range q.targets {
		searched := t.significantWords()
		if len(searched) == 0 {
			continue
		}

		word := strings.TrimPrefix(searched[0], "lib")
		stem := trimNumber(word)
		for _, key := range allKeys {
			if mayContainWord(key, word, stem) && containsWords(key, searched) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// mayContainWord avoids splitting most keys into words. A similar word contains the searched word, or is its stem with
// no number.
func mayContainWord(key, word, stem string) bool {
	start := strings.Index(key, stem)
	if start < 0 || key == "" {
		return false
	}
	rest := key[start+len(stem):]
	hasNumber := rest != "" && rest[0] >= '0' && rest[0] <= '9'
	return !hasNumber || strings.Contains(key, word) || strings.Contains(key[start+1:], stem)
}

// Similar returns the candidates that do not match but may be what the user meant, such as log4j-core in a search
// for log4j. It leaves out a candidate whose version or licence would not match anyway. A Maven package that
// differs only in its group is named group:artifact.
func (q *Query) Similar(candidates []Candidate) []sbom.Package {
	ids := make([]identity, len(candidates))
	for i, candidate := range candidates {
		ids[i] = identify(candidate.Package)
	}

	var similar []sbom.Package
	for _, t := range q.targets {
		hasSearchedName := t.locateName(candidates, ids)
		for i, candidate := range candidates {
			id := ids[i]
			standsAlone := slices.ContainsFunc(candidate.Images, func(image int) bool {
				return !hasSearchedName[imageEcosystem{image: image, purlType: id.purlType}]
			})
			if t.isInSimilarGroup(id) {
				candidate.Name = nameWithGroup(candidate.Package, id)
			} else if !t.resembles(id, standsAlone) {
				continue
			}
			if t.matchVersion(id, id.version) != None && q.matchLicenses(candidate.Package) != None {
				similar = append(similar, candidate.Package)
			}
		}
	}
	return similar
}

// locateName returns where a package with the target's name is installed, in any version.
// ids holds the identity of each candidate.
func (t target) locateName(candidates []Candidate, ids []identity) map[imageEcosystem]bool {
	if t.similarOnly {
		return nil
	}

	located := map[imageEcosystem]bool{}
	for i, id := range ids {
		if t.matchName(id) == None && t.matchSource(id) == None {
			continue
		}
		for _, image := range candidates[i].Images {
			located[imageEcosystem{image: image, purlType: id.purlType}] = true
		}
	}
	return located
}

// resembles reports whether a package's name is similar to the target's name.
//
// standsAlone is true if some image contains the package but no package of the same type with the target's name.
// Where both are installed, the longer name is usually a different package: bash-completion is not bash.
func (t target) resembles(id identity, standsAlone bool) bool {
	nameMatches := t.matchName(id) != None
	if t.similarOnly {
		return nameMatches
	}
	if nameMatches {
		return false
	}

	searched := t.significantWords()
	nameWords := splitWords(id.primaryName())
	positionInName := indexOfSequence(searched, nameWords, wordsAreSimilar)
	inMavenGroup := id.purlType == "maven" && t.namespace == "" && containsWords(id.namespace, searched)
	if positionInName < 0 && !inMavenGroup && !containsWords(id.sourceName, searched) {
		return false
	}

	searchedEcosystem := ecosystems[t.purlType]
	packageEcosystem := ecosystems[id.purlType]
	groupMayMatch := t.namespace == "" || !id.groupIsFromPOM || t.namespace == id.namespace
	inSameProject := packageEcosystem.sharesPrefixes && positionInName == 0 && groupMayMatch

	switch {
	case !searchedEcosystem.isLanguage:
		return (standsAlone || inSameProject) && t.matchType(id) != None
	case t.purlType == id.purlType:
		return inSameProject || (inMavenGroup && standsAlone)
	default:
		// A distribution renames the libraries that it packages, as in libspring-beans-java.
		return !packageEcosystem.isLanguage && slices.ContainsFunc(nameWords, searchedEcosystem.isDistroWord)
	}
}

func (e ecosystem) isDistroWord(word string) bool {
	return slices.Contains(e.distroWords, trimNumber(word))
}

// ResemblesFile reports whether a file's path suggests that the file belongs to a searched package.
func (q *Query) ResemblesFile(file string) bool {
	packagePath := packagePartOfPath(file)
	return slices.ContainsFunc(q.targets, func(t target) bool {
		if strings.Contains(t.name, "*") {
			return containsWords(packagePath, splitWords(t.name))
		}
		return containsWords(packagePath, t.significantWords())
	})
}

// packagePartOfPath returns the elements of a path that may name the file's package.
func packagePartOfPath(file string) string {
	elements := strings.Split(file, "/")
	fileName := elements[len(elements)-1]
	if packageFileExtension.MatchString(file) {
		return fileName
	}

	// For a file such as package.json or METADATA, the one or two directories above it name the package.
	elements = elements[max(len(elements)-3, 0):]
	hasGenericName := !strings.Contains(fileName, "-")
	if hasGenericName && len(elements) > 1 {
		elements = elements[:len(elements)-1]
	}
	return strings.Join(elements, "/")
}
