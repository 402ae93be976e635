package summary

import (
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/exposure"
)

// Level says how urgent the worst finding of an image or a workload is.
type Level uint8

// The levels, from the least to the most urgent.
const (
	// LevelNone means that there is no finding, and that nothing could hide one.
	LevelNone Level = iota
	// LevelUnknown means that there is no finding, but that an image could not be searched or matched in full.
	LevelUnknown
	// LevelLower is any severity below high.
	LevelLower
	LevelHigh
	LevelCritical
	LevelKnownExploited

	// LevelCount is the number of levels.
	LevelCount
)

// LevelOf returns the level of an advisory's findings.
func LevelOf(advisory *catalogapi.Advisory) Level {
	switch {
	case advisory.KnownExploited:
		return LevelKnownExploited
	case advisory.Severity == catalogapi.SeverityCritical:
		return LevelCritical
	case advisory.Severity == catalogapi.SeverityHigh:
		return LevelHigh
	}
	return LevelLower
}

// Trait is a set of a finding's properties.
type Trait uint8

// The traits. AnyFinding has none, so every finding has it.
const (
	AnyFinding Trait = 0

	KnownExploited Trait = 1 << (iota - 1)
	Fixable
	Critical
	High

	traitSets
)

func traitsOf(f *exposure.Finding) (traits Trait) {
	if f.Advisory.KnownExploited {
		traits |= KnownExploited
	}
	if f.IsFixable() {
		traits |= Fixable
	}
	switch f.Advisory.Severity {
	case catalogapi.SeverityCritical:
		traits |= Critical
	case catalogapi.SeverityHigh:
		traits |= High
	}
	return traits
}

// Counts counts the distinct open findings of some images.
type Counts struct {
	byTraits [traitSets]int32
	// Incomplete is true if one of the images could not be searched or matched in full.
	Incomplete bool
	// last is the number of the latest finding that was counted, from 1.
	last int32
}

// With returns the number of findings that have a trait.
func (c *Counts) With(trait Trait) (count int) {
	for traits, n := range c.byTraits {
		if Trait(traits)&trait == trait {
			count += int(n)
		}
	}
	return count
}

// Level returns that of the worst finding.
func (c *Counts) Level() Level {
	switch {
	case c.With(KnownExploited) > 0:
		return LevelKnownExploited
	case c.With(Critical) > 0:
		return LevelCritical
	case c.With(High) > 0:
		return LevelHigh
	case c.With(AnyFinding) > 0:
		return LevelLower
	case c.Incomplete:
		return LevelUnknown
	}
	return LevelNone
}

// add counts a finding, and reports whether it is new. All calls for one finding must follow each other.
func (c *Counts) add(number int32, traits Trait) bool {
	if c.last == number {
		return false
	}
	c.last = number
	c.byTraits[traits]++
	return true
}
