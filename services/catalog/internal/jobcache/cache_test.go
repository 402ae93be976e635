package jobcache

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// cacheSize has room for four small entries.
const cacheSize = 4 * blockSize

func put(t *testing.T, c *Cache, names ...Name) {
	t.Helper()
	for _, name := range names {
		testenv.Check(t, c.Put(name, strings.NewReader(string(name)), int64(len(name))))
	}
}

func read(t *testing.T, file *os.File) string {
	t.Helper()
	if file == nil {
		return ""
	}
	defer file.Close()
	return string(testenv.Must(io.ReadAll(file))(t))
}

func expectFiles(t *testing.T, dir, want string) {
	t.Helper()
	var got string
	for _, file := range testenv.Must(os.ReadDir(dir))(t) {
		got += file.Name()
	}
	if got != want {
		t.Errorf("got the files %q, want %q", got, want)
	}
}

func TestTheLeastRecentlyUsedEntryIsEvicted(t *testing.T) {
	dir := t.TempDir()
	c := testenv.Must(Open(dir, cacheSize))(t)
	put(t, c, "a", "b", "c", "d")
	read(t, c.Get("a"))
	put(t, c, "e")
	expectFiles(t, dir, "acde")
}

func TestANewProcessKeepsTheEntriesThatFit(t *testing.T) {
	dir := t.TempDir()
	put(t, testenv.Must(Open(dir, cacheSize))(t), "a", "b", "c")
	testenv.Check(t, os.Chtimes(dir+"/b", time.Time{}, time.Now().Add(-time.Hour)))
	testenv.Check(t, os.WriteFile(dir+"/"+partialPrefix+"1", nil, 0o600))

	c := testenv.Must(Open(dir, 2*blockSize))(t)
	expectFiles(t, dir, "ac")
	if got := read(t, c.Get("a")); got != "a" {
		t.Errorf("got %q", got)
	}
}

func TestAFailedPutKeepsTheOldEntryAndItsRoom(t *testing.T) {
	dir := t.TempDir()
	c := testenv.Must(Open(dir, cacheSize))(t)
	put(t, c, "a")
	for _, size := range []int64{-1, cacheSize/maxEntryFraction + 1} {
		if err := c.Put("a", bytes.NewReader(make([]byte, cacheSize)), size); !errors.Is(err, ErrTooLarge) {
			t.Errorf("an entry of %d bytes gave %v", size, err)
		}
	}
	if err := c.Put("a", strings.NewReader("short"), 100); err == nil {
		t.Error("a truncated entry was stored")
	}
	put(t, c, "b", "c", "d")
	expectFiles(t, dir, "abcd")
}

// wait starts callers that want the entry "a", and returns what each of them gets.
func wait(ctx context.Context, t *testing.T, c *Cache, callers int) (entries chan string, leases chan *Lease) {
	entries, leases = make(chan string, callers), make(chan *Lease, callers)
	for range callers {
		go func() {
			if file, lease := c.GetOrLease(ctx, "a"); lease != nil {
				leases <- lease
			} else {
				entries <- read(t, file)
			}
		}()
	}
	synctest.Wait()
	return entries, leases
}

func TestOneCallerAtATimeProducesAnEntry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := testenv.Must(Open(t.TempDir(), cacheSize))(t)
		entries, leases := wait(t.Context(), t, c, 10)
		(<-leases).Release()
		synctest.Wait()
		if len(leases) != 1 || len(entries) != 0 {
			t.Fatalf("after the holder left, %d have a lease and %d an answer", len(leases), len(entries))
		}

		put(t, c, "a")
		(<-leases).Release()
		for range 8 {
			if got := <-entries; got != "a" {
				t.Errorf("got %q", got)
			}
		}
	})
}

func TestWaitingEndsIfTheEntryDoesNotFitOrTheContextEnds(t *testing.T) {
	for _, tooLarge := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			c := testenv.Must(Open(t.TempDir(), cacheSize))(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			entries, leases := wait(ctx, t, c, 3)
			if tooLarge {
				_ = c.Put("a", nil, cacheSize)
			} else {
				cancel()
			}
			synctest.Wait()
			if len(leases) != 1 || len(entries) != 2 || <-entries != "" {
				t.Errorf("%d have a lease and %d an answer", len(leases), len(entries))
			}
		})
	}
}

func TestOnePartitionCannotFlushTheOthers(t *testing.T) {
	c := testenv.Must(Open(t.TempDir(), cacheSize))(t)
	put(t, c, NameOf("quiet", "a"), NameOf("quiet", "b"))
	for key := range 10 {
		put(t, c, NameOf("busy", strconv.Itoa(key)))
	}
	for _, name := range []Name{NameOf("quiet", "a"), NameOf("quiet", "b"), NameOf("busy", "9")} {
		if read(t, c.Get(name)) == "" {
			t.Errorf("%s was evicted", name)
		}
	}
}
