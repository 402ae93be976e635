package mapping

import (
	"net/url"
	"strings"
	"testing"
	"testing/quick"
)

func TestAValueIsEscapedOnlyWhereAURLNeedsIt(t *testing.T) {
	placeholder := NewPlaceholder()
	for text, want := range map[string]string{
		"*":                            "a b@/",
		"host=db password=* user=me":   "host=db password=a b@/ user=me",
		"pg://me:*@db,db2/app":         "pg://me:a%20b%40%2F@db,db2/app",
		"jdbc:pg://db/app?password=*":  "jdbc:pg://db/app?password=a%20b%40%2F",
		"sqlserver://db;password=*;a@": "sqlserver://db;password=a b@/;a@",
		"https://db/?a=b --password *": "https://db/?a=b --password a b@/",
	} {
		if got := (Values{placeholder: "a b@/"}).Substitute(strings.ReplaceAll(text, "*", placeholder), nil); got != want {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestAnyLoginSurvivesAURL(t *testing.T) {
	user, password := NewPlaceholder(), NewPlaceholder()
	if err := quick.Check(func(name, secret []byte) bool {
		parsed, err := url.Parse(Values{user: string(name), password: string(secret)}.Substitute("pg://"+user+":"+password+"@db/app", nil))
		if err != nil {
			return false
		}
		got, _ := parsed.User.Password()
		return parsed.Host == "db" && parsed.User.Username() == string(name) && got == string(secret)
	}, nil); err != nil {
		t.Error(err)
	}
}
