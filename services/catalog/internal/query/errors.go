package query

import "fmt"

// ErrorKind classifies an Error.
type ErrorKind int

const (
	// Invalid means that the request is malformed or ambiguous, or looks mistaken.
	Invalid ErrorKind = iota + 1
	// NotFound means that what the request names does not exist, or that the caller may not see it.
	NotFound
	// Forbidden means that the caller may see an image, but not what it has asked for.
	Forbidden
	// NotSearchable means that the request needs the packages of an image, and they are not known.
	NotSearchable
	// OutputFailed means that an SBOM could not be read from where it is stored.
	OutputFailed
	// Unavailable means that the catalog cannot answer yet.
	Unavailable
)

// Error is a failed query. Its message is safe to show to the caller.
type Error struct {
	Kind    ErrorKind
	Message string
}

func (e *Error) Error() string { return e.Message }

func errorf(kind ErrorKind, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}
