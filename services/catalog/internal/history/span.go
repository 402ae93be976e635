package history

import (
	"math"
	"slices"
	"time"
)

// Instant is a time in Unix milliseconds.
type Instant int64

// Open is the end of what has not ended.
const Open Instant = math.MaxInt64

// At converts a time.
func At(t time.Time) Instant { return Instant(t.UnixMilli()) }

// Time is the inverse of At. It returns the zero time for Open.
func (i Instant) Time() time.Time {
	if i == Open {
		return time.Time{}
	}
	return time.UnixMilli(int64(i)).UTC()
}

// Span is the time from one instant to another.
type Span struct{ From, To Instant }

// Touches reports whether two spans have an instant in common, counting their ends.
func (s Span) Touches(other Span) bool { return s.From <= other.To && other.From <= s.To }

// spans is a set of instants. Its spans are sorted and apart, and do not include their To.
type spans []Span

// plus returns the union of the sets.
func (s spans) plus(others ...Span) spans {
	all := slices.Concat(s, others)
	slices.SortFunc(all, func(a, b Span) int { return int(a.From - b.From) })
	joined := all[:0]
	for _, span := range all {
		if last := len(joined) - 1; last >= 0 && span.From <= joined[last].To {
			joined[last].To = max(joined[last].To, span.To)
		} else if span.From < span.To {
			joined = append(joined, span)
		}
	}
	return joined
}

func (s spans) minus(other spans) (rest spans) {
	for _, span := range s {
		for _, cut := range other {
			if cut.To <= span.From || cut.From >= span.To {
				continue
			}
			if cut.From > span.From {
				rest = append(rest, Span{From: span.From, To: cut.From})
			}
			span.From = cut.To
		}
		if span.From < span.To {
			rest = append(rest, span)
		}
	}
	return rest
}

func (s spans) within(other spans) spans { return s.minus(s.minus(other)) }

func (s spans) isOpen() bool { return len(s) > 0 && s[len(s)-1].To == Open }

// endedAt returns the set with an end for its open span.
func (s spans) endedAt(end Instant) spans {
	if !s.isOpen() {
		return s
	}
	last := len(s) - 1
	return s[:last].plus(Span{From: s[last].From, To: end})
}
