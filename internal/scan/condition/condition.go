// Package condition holds the type in which a scan's problems travel from where they are found to its status.
package condition

// Problem is the reason and the human-readable message of a failure, as in a status condition.
type Problem struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}
