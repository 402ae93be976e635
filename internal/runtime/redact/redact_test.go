package redact

import (
	"testing"
)

func TestTextReturnsOneSafeLine(t *testing.T) {
	tests := []struct {
		name  string
		text  string
		limit int
		want  string
	}{
		{
			name:  "credentials in a URL are removed",
			text:  "proxy http://user:p@ss@proxy.test:3128 refused",
			limit: 100,
			want:  "proxy http://proxy.test:3128 refused",
		},
		{
			name:  "the query of a URL is removed",
			text:  `Get "https://s3.test/blob?X-Amz-Signature=abc": EOF`,
			limit: 100,
			want:  `Get "https://s3.test/blob": EOF`,
		},
		{
			name:  "control characters and invalid UTF-8 are replaced",
			text:  "two\nlines\x1b[0m \xff",
			limit: 100,
			want:  "two lines [0m ?",
		},
		{
			name:  "an image reference is unchanged",
			text:  "reg.test/a@sha256:abc is it there?",
			limit: 100,
			want:  "reg.test/a@sha256:abc is it there?",
		},
		{
			name:  "truncation does not split a character",
			text:  "ééééé",
			limit: 8,
			want:  "éé...",
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got := Text(tt.text, tt.limit); got != tt.want {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}
