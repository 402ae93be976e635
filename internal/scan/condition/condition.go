// Package condition defines Problem, the reason and message of a status condition.
package condition

// Problem is the reason and the human-readable message of a failure, as in a status condition.
type Problem struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}
