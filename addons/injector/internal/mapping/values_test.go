package mapping

import (
	"net/url"
	"strings"
	"testing"
	"testing/quick"
)

func TestAValueIsPercentEncodedOnlyInTheUserinfoOrQueryOfAURL(t *testing.T) {
	tests := []struct {
		name string
		// text has * in place of the placeholder.
		text string
		want string
	}{
		{name: "the whole text", text: "*", want: "a b@/"},
		{name: "key-value pairs", text: "host=db password=* user=me", want: "host=db password=a b@/ user=me"},
		{name: "userinfo", text: "pg://me:*@db,db2/app", want: "pg://me:a%20b%40%2F@db,db2/app"},
		{name: "a query", text: "jdbc:pg://db/app?password=*", want: "jdbc:pg://db/app?password=a%20b%40%2F"},
		{name: "after a semicolon", text: "sqlserver://db;password=*;a@", want: "sqlserver://db;password=a b@/;a@"},
		{name: "after the URL", text: "https://db/?a=b --password *", want: "https://db/?a=b --password a b@/"},
	}
	placeholder := newPlaceholder()
	values := Values{placeholder: "a b@/"}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			if got := values.Substitute(strings.ReplaceAll(tc.text, "*", placeholder), nil); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestAnyUsernameAndPasswordCanBeParsedBackFromAURL(t *testing.T) {
	userPlaceholder := newPlaceholder()
	passwordPlaceholder := newPlaceholder()
	template := "pg://" + userPlaceholder + ":" + passwordPlaceholder + "@db/app"

	roundTrips := func(user, password []byte) bool {
		values := Values{userPlaceholder: string(user), passwordPlaceholder: string(password)}
		parsed, err := url.Parse(values.Substitute(template, nil))
		if err != nil {
			return false
		}
		gotPassword, _ := parsed.User.Password()
		return parsed.Host == "db" && parsed.User.Username() == string(user) && gotPassword == string(password)
	}
	if err := quick.Check(roundTrips, nil); err != nil {
		t.Error(err)
	}
}
