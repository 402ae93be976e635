// Package bench holds the benchmarks, and one test that needs their corpus of real images. Each has a make target.
// Only BenchmarkScale fails when a figure misses its target; the others just report their figures.
package bench
