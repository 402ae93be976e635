package catalogapi

// Answer says whether anything matches.
type Answer string

// The answers.
const (
	Yes        Answer = "yes"
	No         Answer = "no"
	NotCertain Answer = "not certain"
)

// Verdict is what every format shows, and what the exit code follows.
type Verdict struct {
	Answer  Answer `json:"verdict"`
	Summary string `json:"summary"`
	// Missing is what could hide a match. Any of it rules out a "no".
	Missing []Reason `json:"missing,omitempty"`
	// Notes are worth knowing, and too common to doubt every answer for.
	Notes []Reason `json:"notes,omitempty"`
}

// Reason is one thing that is not known.
type Reason struct {
	// Kind is one word, for programs.
	Kind    string `json:"kind"`
	Message string `json:"message"`
}
