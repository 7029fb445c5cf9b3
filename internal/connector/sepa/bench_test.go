package sepa_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/countersign-gate/countersign/internal/connector/sepa/banktest"
)

func BenchmarkStatementOf100000Entries(b *testing.B) {
	const entries, run = 100_000, 1000
	for _, ours := range []int{run, entries} {
		b.Run(fmt.Sprint("ours=", ours), func(b *testing.B) {
			books := newBooks(b)
			s := banktest.Statement{Account: account, Others: entries - ours}
			for len(s.Entries) < ours {
				lines := make([]line, run)
				for n := range lines {
					lines[n] = line{fmt.Sprint(len(s.Entries) + n), 10, 0}
				}
				s.Entries = append(s.Entries, banktest.Debits(books.send(4, lines...), on(5))...)
			}
			file, err := os.Create(filepath.Join(b.TempDir(), "statement.xml"))
			check(b, errors.Join(err, s.Write(file)))
			defer file.Close()
			info, err := file.Stat()
			check(b, err)
			b.SetBytes(info.Size())
			b.ReportAllocs()
			for b.Loop() {
				r, err := books.reconciler.Reconcile(b.Context(), file, info.Size(), books)
				if check(b, err); r.Entries != entries || len(r.News) != ours {
					b.Fatalf("%d entries give %d news", r.Entries, len(r.News))
				}
			}
		})
	}
}
