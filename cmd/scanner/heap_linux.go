package main

import (
	"runtime"
	"syscall"
)

// initialHeapSize is about what the scan of a small image allocates before its garbage is reused.
const initialHeapSize = 128 << 20

// preferHugePages asks for huge pages for the memory that the heap is about to grow into. Most kernels give them only
// on request, and page faults would take a quarter of a short scan. Memory that is never written stays free.
func preferHugePages() {
	_ = syscall.Madvise(make([]byte, initialHeapSize), syscall.MADV_HUGEPAGE) // It fails if the kernel has none.
	runtime.GC()
}
