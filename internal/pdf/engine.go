// Package pdf reads PDF files with PDFium, compiled to WebAssembly. Each file gets an
// instance of its own, with no files, no network, and limits on memory and time.
package pdf

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"golang.org/x/sync/semaphore"
)

const (
	maxOpen   = 2 // files at once
	maxMemory = 256 << 20
)

var errClosed = errors.New("the PDF reader is closed")

// An Engine opens PDFs. It is safe for concurrent use.
type Engine struct {
	limit time.Duration
	turns *semaphore.Weighted

	alive context.Context
	stop  context.CancelFunc

	start   func()
	started chan struct{} // closed once the fields below are set
	pool    pdfium.Pool
	cache   wazero.CompilationCache
	err     error

	making sync.Mutex // held while an instance is made, so that newest is its heap
	newest *heap
}

// NewEngine starts nothing: PDFium is compiled when the first file is opened, and
// kept in cacheDir unless that is "". Work on one file is stopped after limit.
func NewEngine(cacheDir string, limit time.Duration) *Engine {
	e := &Engine{limit: limit, turns: semaphore.NewWeighted(maxOpen), started: make(chan struct{})}
	e.alive, e.stop = context.WithCancel(context.Background())
	e.start = sync.OnceFunc(func() {
		go func() {
			defer close(e.started)
			// A cache only saves time, so one that is damaged or read-only must not stop invoices.
			if e.err = e.compile(cacheDir); e.err != nil && cacheDir != "" {
				e.err = e.compile("")
			}
		}()
	})
	return e
}

// UserCache returns a cacheDir in the user's cache, or "" if the user has none.
func UserCache() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "countersign", "pdf")
}

func (e *Engine) compile(cacheDir string) (err error) {
	if e.alive.Err() != nil {
		return errClosed
	}
	config := wazero.NewRuntimeConfig().
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithCloseOnContextDone(true)
	if cacheDir != "" {
		if e.cache, err = wazero.NewCompilationCacheWithDir(cacheDir); err != nil {
			return err
		}
		config = config.WithCompilationCache(e.cache)
	}
	allocator := experimental.MemoryAllocatorFunc(func(size, _ uint64) experimental.LinearMemory {
		e.newest = &heap{make([]byte, 0, size), maxMemory}
		return e.newest
	})
	e.pool, err = webassembly.Init(webassembly.Config{
		Context:  experimental.WithCompilationWorkers(experimental.WithMemoryAllocator(e.alive, allocator), min(runtime.GOMAXPROCS(0), 4)),
		MaxTotal: maxOpen, RuntimeConfig: config, Stdout: io.Discard, Stderr: io.Discard,
		FSConfig: wazero.NewFSConfig(), // Left out, it would mount the whole disk.
	})
	return err
}

// Close stops whatever is being read, and frees the compiled code.
func (e *Engine) Close() (err error) {
	e.stop()
	e.start()
	<-e.started
	if err := e.turns.Acquire(context.Background(), maxOpen); err != nil {
		return err
	}
	defer e.turns.Release(maxOpen)
	if e.pool != nil {
		err = e.pool.Close()
	}
	if e.cache != nil {
		err = errors.Join(err, e.cache.Close(context.Background()))
	}
	e.pool, e.cache = nil, nil
	return err
}

// Open hands use the file in data, which lasts until use returns.
func (e *Engine) Open(ctx context.Context, data []byte, use func(*File) error) (err error) {
	e.start()
	select {
	case <-e.started:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if err := e.turns.Acquire(ctx, 1); err != nil {
		return err
	}
	defer e.turns.Release(1)
	switch {
	case e.alive.Err() != nil:
		return errClosed
	case e.err != nil:
		return fmt.Errorf("the PDF engine cannot start: %w", e.err)
	}
	e.making.Lock()
	worker, err := e.pool.GetInstanceWithContext(ctx)
	memory := e.newest
	e.newest = nil
	e.making.Unlock()
	if err != nil {
		return fmt.Errorf("the PDF engine cannot start: %w", err)
	}
	defer worker.Close()

	ctx, cancel := context.WithTimeoutCause(ctx, e.limit, fmt.Errorf("the PDF takes over %v to read; ask for a simpler file", e.limit))
	defer cancel()
	defer context.AfterFunc(e.alive, cancel)()
	defer func() {
		switch stopped := recover().(type) {
		case nil:
		case trap:
			if err = context.Cause(ctx); err == nil {
				err = errors.New("the PDF is damaged, or unpacks to more than the memory limit; ask for a simpler file")
			}
		default:
			panic(stopped)
		}
	}()
	file, err := open(newInstance(ctx, worker, memory), data)
	if err != nil {
		return err
	}
	file.lastStart = time.Now().Add(e.limit / 2)
	return use(file)
}
