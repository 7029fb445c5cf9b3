package credentials_test

import (
	"testing"

	"github.com/countersign-gate/countersign/internal/connector/credentials"
)

func TestAPasswordIsKnownApartFromItsConnectionString(t *testing.T) {
	for _, c := range []struct{ secret, said, want string }{
		{"postgres://app:Tr0ub4dor@db.example/app", `{"user":"app","password":"Tr0ub4dor"}`, `{"user":"app","password":"[redacted]"}`},
		{"redis://:p%40ss%2Fword@cache.example", "wrong password p@ss/word", "wrong password [redacted]"},
		{"mongodb://app:Tr0ub4dor@a.example:1,b.example:2/app", "app:Tr0ub4dor@b.example", "app:[redacted]@b.example"},
		{"Server=db;User Id=app;Password=Tr0ub4dor;", "login failed with Tr0ub4dor", "login failed with [redacted]"},
		{"host=db password=Tr0ub4dor sslmode=require", "login failed with Tr0ub4dor", "login failed with [redacted]"},
		// These would spoil every answer.
		{"postgres://postgres:postgres@db.example/app", "postgres 17", "postgres 17"},
		{"my first passphrase 1", "1 of 100: my first passphrase 1", "1 of 100: [redacted]"},
	} {
		var r credentials.Redactor
		if r.Add(c.secret); r.Text(c.said) != c.want {
			t.Errorf("with %q, got %q; want %q", c.secret, r.Text(c.said), c.want)
		}
	}
}
