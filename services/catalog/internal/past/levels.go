package past

import (
	"context"
	"slices"
	"sync"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/archive"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

// Levels remembers the level of each SBOM, because working it out takes all of the SBOM's findings. It is safe for
// concurrent use.
type Levels struct {
	mu sync.Mutex
	// rules identifies the database and the exceptions that known is for.
	rules string
	known map[levelKey]summary.Level
}

// levelKey has all that an exception selects by.
type levelKey struct {
	fragments                        archive.Position
	checksum, namespace, ref, digest string
}

// Rating says what a level depends on.
type Rating struct {
	Exceptions Exceptions
	// Rules changes whenever the database or the exceptions in force do.
	Rules string
	// IsMatched reports whether an SBOM's findings are current.
	IsMatched func(*archive.SBOM) bool
	// Hides reports whether a gap could hide a finding.
	Hides func(*catalogapi.MatchGap) bool
	// Shortcut returns the level of a run's only source, if it knows that without the archive.
	Shortcut func(s *Selection, run int) (summary.Level, bool)
}

// Of returns the level of each of the runs with the given indexes.
func (l *Levels) Of(ctx context.Context, s *Selection, runs []int, rating Rating) ([]summary.Level, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.known == nil || l.rules != rating.Rules {
		l.rules, l.known = rating.Rules, map[levelKey]summary.Level{}
	}

	// unrated has a run for each source that is not known, and origins says which of the runs it came from.
	unrated := &Selection{Request: s.Request, archive: s.archive}
	levels, origins := make([]summary.Level, len(runs)), []int(nil)
	for i, index := range runs {
		run := s.Runs[index]
		if len(run.Sources) == 0 {
			levels[i] = summary.LevelUnknown
		}
		for one := range slices.Chunk(run.Sources, 1) {
			run.Sources = one
			level, isKnown := l.known[s.levelKeyOf(&run)]
			levels[i] = max(levels[i], level)
			if !isKnown {
				unrated.Runs, origins = append(unrated.Runs, run), append(origins, i)
			}
		}
	}

	rated, err := l.rate(ctx, unrated, rating)
	for i, level := range rated {
		levels[origins[i]] = max(levels[origins[i]], level)
	}
	return levels, err
}

// rate returns a level for each run, which must have one source. It remembers those that are final.
func (l *Levels) rate(ctx context.Context, s *Selection, rating Rating) ([]summary.Level, error) {
	levels, isRated := make([]summary.Level, len(s.Runs)), map[*Source]bool{}
	for i := range s.Runs {
		levels[i], isRated[&s.Runs[i].Sources[0]] = rating.Shortcut(s, i)
	}
	s.Skips = func(source *Source) bool { return isRated[source] }
	if err := s.raiseLevels(ctx, levels, rating); err != nil {
		return nil, err
	}

	for i := range s.Runs {
		source := &s.Runs[i].Sources[0]
		isMatched := isRated[source] || rating.IsMatched(&source.SBOM)
		if len(source.Unreadable) > 0 || !isMatched {
			levels[i] = max(levels[i], summary.LevelUnknown)
		}
		if isMatched {
			l.known[s.levelKeyOf(&s.Runs[i])] = levels[i]
		}
	}
	return levels, nil
}

func (s *Selection) levelKeyOf(run *Run) levelKey {
	source := &run.Sources[0]
	key := levelKey{fragments: source.Fragments, checksum: source.Image.Checksum}
	key.ref, key.digest = run.Image.Ref, source.Image.ShownDigest()
	if !s.IsDeleted(run.Container.Namespace) {
		key.namespace = run.Container.Namespace.Name
	}
	return key
}

// raiseLevels applies the findings and gaps in the archive.
func (s *Selection) raiseLevels(ctx context.Context, levels []summary.Level, rating Rating) error {
	results, finder, err := s.allResults(ctx)
	for i := range results {
		if slices.ContainsFunc(results[i].Gaps, func(gap catalogapi.MatchGap) bool { return rating.Hides(&gap) }) {
			for _, run := range finder.RunsWith(results[i].Fragment) {
				levels[run] = max(levels[run], summary.LevelUnknown)
			}
		}
	}
	for _, finding := range FindingsIn(results, finder) {
		level, covering := summary.LevelOf(finding.Advisory), s.Covering(rating.Exceptions, finding)
		for _, run := range finding.Runs() {
			if level > levels[run] && covering(run) == nil {
				levels[run] = level
			}
		}
	}
	return err
}

// allResults returns the results of every fragment that the runs have, and a finder that has loaded those.
func (s *Selection) allResults(ctx context.Context) ([]archive.Result, *Finder, error) {
	finder := s.FragmentFinder()
	fragments, err := finder.LoadAll(ctx)
	if err != nil {
		return nil, finder, err
	}
	results, err := s.archive.Results(ctx, fragments)
	return results, finder, err
}
