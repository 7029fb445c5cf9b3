// Package pdf reads PDF files with PDFium, compiled to WebAssembly. Each file gets an
// instance of its own, with no files, no network, and limits on memory and time.
package pdf

import (
	"context"
	"errors"
	"fmt"
	"io"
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
	wasmPage  = 64 << 10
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

func (e *Engine) compile(cacheDir string) (err error) {
	if e.alive.Err() != nil {
		return errClosed
	}
	config := wazero.NewRuntimeConfig().
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithMemoryLimitPages(maxMemory / wasmPage).
		WithCloseOnContextDone(true)
	if cacheDir != "" {
		if e.cache, err = wazero.NewCompilationCacheWithDir(cacheDir); err != nil {
			return err
		}
		config = config.WithCompilationCache(e.cache)
	}
	e.pool, err = webassembly.Init(webassembly.Config{
		Context:  experimental.WithCompilationWorkers(e.alive, min(runtime.GOMAXPROCS(0), 4)),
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
	worker, err := e.pool.GetInstanceWithContext(ctx)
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
				err = fmt.Errorf("the PDF is damaged or needs over %d MiB of memory; ask for a simpler file", maxMemory>>20)
			}
		default:
			panic(stopped)
		}
	}()
	file, err := open(newInstance(ctx, worker), data)
	if err != nil {
		return err
	}
	file.lastStart = time.Now().Add(e.limit / 2)
	return use(file)
}
