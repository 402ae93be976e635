// Package bench measures Stocktake. Each benchmark has a make target, and asserts no timing.
package bench
