package catalogapi

// Answer says whether any workload runs a package that matches a query.
type Answer string

const (
	// Yes means that at least one package matches, even if only possibly. There may be more if something is missing.
	Yes Answer = "yes"
	// No means that nothing matches, and that everything in the query's scope was searched with current data.
	No Answer = "no"
	// NotCertain means that nothing matches, but that something is missing which could hide a match.
	NotCertain Answer = "not certain"
)

// Verdict is the overall answer to a search. It determines the exit code of `kubectl sbom find`.
type Verdict struct {
	// Answer is Yes, No or NotCertain.
	Answer Answer `json:"verdict"`
	// Summary states the answer in one line, such as "Not found in 412 images."
	Summary string `json:"summary"`
	// Missing lists the gaps that could hide a match. It is always empty if Answer is No.
	Missing []Reason `json:"missing,omitempty"`
	// Notes lists the gaps that do not affect Answer, such as an image with no packages.
	Notes []Reason `json:"notes,omitempty"`
}

// Reason describes one gap in a search.
type Reason struct {
	// Kind is a machine-readable word, such as ImageNotSearched or NamespaceNotCovered.
	Kind string `json:"kind"`
	// Message is the human-readable description.
	Message string `json:"message"`
}
