package jq

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// limitMemory makes the process crash instead of growing past maxMemory.
//
// RLIMIT_DATA alone lets one allocation of any size through. Go reserves address space before it maps it
// writable, and Linux rejects the second step only if the process is already over the limit.
// RLIMIT_AS rejects the reservation.
func limitMemory() error {
	if err := setLimit(syscall.RLIMIT_DATA, maxMemory); err != nil {
		return err
	}

	// The Go runtime reserves far more address space at startup than it uses, so the limit is relative to that.
	reserved, err := addressSpaceSize()
	if errors.Is(err, os.ErrNotExist) {
		return nil // This system has no /proc.
	}
	if err != nil {
		return err
	}
	return setLimit(syscall.RLIMIT_AS, reserved+maxMemory)
}

func setLimit(resource int, bytes uint64) error {
	return syscall.Setrlimit(resource, &syscall.Rlimit{Cur: bytes, Max: bytes})
}

func addressSpaceSize() (uint64, error) {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return 0, err
	}
	var pages uint64
	if _, err := fmt.Sscan(string(statm), &pages); err != nil {
		return 0, err
	}
	return pages * uint64(os.Getpagesize()), nil
}
