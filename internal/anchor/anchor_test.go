package anchor

import (
	"crypto/ed25519"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/config"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newLog(t *testing.T) (Log, func(size int64) []byte) {
	_, private, _ := ed25519.GenerateKey(nil)
	signer, key, err := audit.NewSigner("test.example/gate", private)
	check(t, err)
	return Log{Key: key}, func(size int64) []byte {
		signed, err := note.Sign(&note.Note{Text: fmt.Sprintf("test.example/gate\n%d\n%s=\n", size, strings.Repeat("A", 43))}, signer)
		check(t, err)
		return signed
	}
}

func wantLatest(t *testing.T, a *Anchor, log Log, want int64) {
	t.Helper()
	if got, _, err := a.Latest(t.Context(), log); err != nil || got.Size != want {
		t.Fatalf("the latest has %d entries (%v); want %d", got.Size, err, want)
	}
}

func TestJunkNeitherCountsNorHides(t *testing.T) {
	for _, kind := range []string{config.FolderAnchor, config.S3Anchor, config.BlobAnchor} {
		t.Run(kind, func(t *testing.T) {
			a, ctx := New(config.AnchorSpec{Type: kind, Dir: t.TempDir()}, nil), t.Context()
			if kind != config.FolderAnchor {
				_, a = startFake(t, kind)
			}
			log, sign := newLog(t)
			other, forge := newLog(t)
			wantLatest(t, a, log, 0)
			for _, size := range []int64{9, 1 << 25, 10, 4096, 1 << 25} {
				check(t, a.Put(ctx, log, size, sign(size), time.Now()))
			}
			check(t, a.Put(ctx, other, 1<<30, forge(1<<30), time.Now()))
			for _, junk := range [][]byte{nil, forge(1 << 26), sign(9), make([]byte, 2<<20)} {
				check(t, a.Put(ctx, log, 1<<26, junk, time.Now()))
			}
			for i := range 110 { // more than a page
				check(t, a.store.create(ctx, fmt.Sprint(log.prefix(), "0/", i), nil))
			}
			wantLatest(t, a, log, 1<<25)
			if a.store.create(ctx, log.prefix()+"0/1", []byte("again")) == nil {
				t.Fatal("a file was written twice")
			}
		})
	}
}

func TestRemoteStores(t *testing.T) {
	for _, kind := range []string{config.S3Anchor, config.BlobAnchor} {
		f, a := startFake(t, kind)
		log, sign := newLog(t)
		f.with(func() {
			for size := range int64(1000) {
				f.add(log.stem(size)+"X"+extension, string(sign(size)))
			}
		})
		wantLatest(t, a, log, 999)
		f.with(func() {
			if f.loseReply = true; f.requests != 2 {
				t.Errorf("%s: finding the latest took %d requests", kind, f.requests)
			}
		})
		if a.Put(t.Context(), log, 1000, sign(1000), time.Now()) == nil {
			t.Errorf("%s: a write without a reply was taken for done", kind)
		}
		if kind == config.S3Anchor {
			f.with(func() { f.add(f.versions[0].name, "a newer version covers the locked one") })
		}
		wantLatest(t, a, log, 1000)
		for _, status := range []int{http.StatusForbidden, http.StatusServiceUnavailable} {
			f.with(func() { f.status, f.versions = status, f.versions[:3] })
			if _, _, err := a.Latest(t.Context(), log); err == nil {
				t.Errorf("%s: files that answer %d were taken for none", kind, status)
			}
		}
	}
}

func TestAMissingFolderIsNotAnEmptyOne(t *testing.T) {
	log, _ := newLog(t)
	if _, _, err := New(config.AnchorSpec{Dir: filepath.Join(t.TempDir(), "gone")}, nil).Latest(t.Context(), log); err == nil {
		t.Fatal("no error")
	}
}

// The keys and signatures are the examples in S3's own reference.
func TestSignatureVersion4(t *testing.T) {
	for target, want := range map[string]string{
		"/?max-keys=2&prefix=J": "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7",
		"?lifecycle=":           "fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543",
	} {
		request, err := http.NewRequest(http.MethodGet, "https://examplebucket.s3.amazonaws.com"+target, nil)
		check(t, err)
		signV4(request, nil, "us-east-1", "AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", time.Date(2013, 5, 24, 0, 0, 0, 0, time.UTC))
		if got := request.Header.Get("Authorization"); !strings.HasSuffix(got, "/20130524/us-east-1/s3/aws4_request,SignedHeaders=host;x-amz-content-sha256;x-amz-date,Signature="+want) {
			t.Errorf("%s: %s", target, got)
		}
	}
}
