package redact

import "testing"

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"proxy http://user:p@ss@proxy.test:3128 refused":      "proxy http://proxy.test:3128 refused",
		`Get "https://s3.test/blob?X-Amz-Signature=abc": EOF`: `Get "https://s3.test/blob": EOF`,
		"two\nlines\x1b[0m \xff":                              "two lines [0m ?",
		"reg.test/a@sha256:abc is it there?":                  "reg.test/a@sha256:abc is it there?",
	} {
		if got := Text(text, 100); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := Text("ééééé", 8); got != "éé..." {
		t.Errorf("a cut inside a character gave %q", got)
	}
}
