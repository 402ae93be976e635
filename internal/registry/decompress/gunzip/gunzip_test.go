package gunzip

import (
	"bytes"
	"compress/gzip"
	"errors"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

var levels = []int{gzip.NoCompression, gzip.HuffmanOnly, gzip.BestSpeed, gzip.DefaultCompression}

func compress(t testing.TB, data []byte, level int, header gzip.Header) []byte {
	var compressed bytes.Buffer
	writer := testenv.Must(gzip.NewWriterLevel(&compressed, level))(t)
	writer.Header = header
	testenv.Must(writer.Write(data))(t)
	testenv.Check(t, writer.Close())
	return compressed.Bytes()
}

func decompress(reader *Reader, source io.Reader) ([]byte, error) {
	reader.Reset(source)
	return io.ReadAll(reader)
}

// skewed returns bytes whose frequencies halve, which gives the longest codes, with matches of every short distance.
func skewed(size int) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	var data []byte
	for len(data) < size {
		data = append(data, byte(random.ExpFloat64()*6))
		if distance := 1 + random.IntN(1<<random.IntN(16)); random.IntN(20) == 0 && distance <= len(data) {
			for range random.IntN(1 << random.IntN(10)) {
				data = append(data, data[len(data)-distance])
			}
		}
	}
	return data
}

func TestItReturnsWhatWasCompressed(t *testing.T) {
	program := testenv.Must(os.ReadFile(testenv.Must(os.Executable())(t)))(t)
	inputs := map[string][]byte{
		"nothing":   {},
		"a word":    []byte("hello"),
		"zeros":     make([]byte, 3*outputSize),
		"skewed":    skewed(4 * outputSize),
		"a program": program[:2<<20],
	}
	sources := []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader}

	reader := new(Reader)
	for name, want := range inputs {
		for _, level := range levels {
			compressed := compress(t, want, level, gzip.Header{})
			for i, source := range sources {
				got, err := decompress(reader, source(bytes.NewReader(compressed)))
				if err != nil || !bytes.Equal(got, want) {
					t.Errorf("%s at level %d from source %d: got %d of %d bytes, %v", name, level, i, len(got), len(want), err)
				}
			}
		}
	}
}

func TestItReadsEveryMemberAndSkipsTheirHeaders(t *testing.T) {
	header := gzip.Header{Name: "layer.tar", Comment: "a comment", Extra: []byte("extra")}
	member := slices.Concat(compress(t, []byte("abcabcabc"), gzip.BestSpeed, header), compress(t, nil, 1, gzip.Header{}))
	got, err := decompress(new(Reader), bytes.NewReader(bytes.Repeat(member, 50_000)))
	if err != nil || string(got) != strings.Repeat("abc", 150_000) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

func TestATruncatedStreamGivesTheSourcesError(t *testing.T) {
	broken := errors.New("connection reset")
	reader := new(Reader)
	for _, level := range levels {
		compressed := compress(t, skewed(2000), level, gzip.Header{Name: "a"})
		for size := range len(compressed) {
			if _, err := decompress(reader, bytes.NewReader(compressed[:size])); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Fatalf("%d of %d bytes at level %d: %v", size, len(compressed), level, err)
			}
		}
		// A blob's digest is verified at its end, so that error must not be lost either.
		for size := range len(compressed) + 1 {
			source := io.MultiReader(bytes.NewReader(compressed[:size]), iotest.ErrReader(broken))
			if _, err := decompress(reader, source); !errors.Is(err, broken) {
				t.Fatalf("%d of %d bytes at level %d, and then an error: %v", size, len(compressed), level, err)
			}
		}
	}
}

func TestEachFlippedBitIsJudgedAsTheStandardLibraryJudgesIt(t *testing.T) {
	reader := new(Reader)
	for _, level := range levels {
		compressed := compress(t, skewed(1500), level, gzip.Header{})
		for bit := range 8 * len(compressed) {
			compressed[bit/8] ^= 1 << (bit % 8)
			compareWithStandardLibrary(t, reader, compressed)
			compressed[bit/8] ^= 1 << (bit % 8)
		}
	}
}

func compareWithStandardLibrary(t *testing.T, reader *Reader, compressed []byte) {
	var want []byte
	standard, wantErr := gzip.NewReader(bytes.NewReader(compressed))
	if wantErr == nil {
		want, wantErr = io.ReadAll(standard)
	}
	got, err := decompress(reader, bytes.NewReader(compressed))

	switch {
	case errors.Is(wantErr, gzip.ErrHeader) && err == nil:
		// This package accepts a long name, and does not verify a header's checksum.
	case (err == nil) != (wantErr == nil):
		t.Fatalf("got the error %v, want %v, for %x", err, wantErr, compressed)
	case err == nil && !bytes.Equal(got, want):
		t.Fatalf("got other bytes for %x", compressed)
	case errors.Is(wantErr, gzip.ErrChecksum) && !errors.Is(err, errChecksum):
		t.Fatalf("got the error %v for valid DEFLATE data: %x", err, compressed)
	case errors.Is(wantErr, gzip.ErrChecksum) && bytes.Count(compressed, []byte("\x1f\x8b\x08")) == 1:
		// A fuzzer cannot guess a checksum, so compare the checksums of what the two have decoded.
		if reader.checksum != crc32.ChecksumIEEE(want) {
			t.Fatalf("decoded other bytes from %x", compressed)
		}
	}
}

func FuzzGunzip(f *testing.F) {
	for _, level := range levels {
		f.Add(compress(f, skewed(600), level, gzip.Header{}))
		f.Add(compress(f, []byte("abcabcabcabcabcabcabc"), level, gzip.Header{Name: "a", Extra: []byte("b")}))
	}
	f.Add(compress(f, make([]byte, outputSize+1000), gzip.DefaultCompression, gzip.Header{}))
	reader := new(Reader)
	f.Fuzz(func(t *testing.T, compressed []byte) { compareWithStandardLibrary(t, reader, compressed) })
}
