package main

import (
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
)

//go:embed profiler.go.tmpl
var profilerSource []byte

// A profiler is the part of a gate that only the benchmark's build has.
type profiler struct {
	address string
	// stem begins the names of the files that it writes.
	stem string
}

// samples is the folder in which each scenario's profiles gather, until they are merged.
func (r *rig) samples(name ...string) string {
	return filepath.Join(filepath.Dir(r.binary), "profiles", filepath.Join(name...))
}

func (o options) profiling() bool { return o.profiles != "" || o.pgo != "" }

// profileFlags lay the profiler over the command's source, so that a release has no trace of it.
func (r *rig) profileFlags(ctx context.Context) ([]string, error) {
	if !r.profiling() {
		return nil, nil
	}
	dir, err := output(ctx, "go", "list", "-f", "{{.Dir}}", commands+"countersign")
	if err != nil {
		return nil, err
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{
		filepath.Join(string(bytes.TrimSpace(dir)), "profiler.go"): r.path("profiler.go"),
	}})
	return []string{"-overlay", r.path("overlay.json")},
		errors.Join(err, os.WriteFile(r.path("overlay.json"), overlay, 0o600), os.WriteFile(r.path("profiler.go"), profilerSource, 0o600))
}

// profileEnv turns the profiler on in one gate.
func (r *rig) profileEnv() (env []string, _ *profiler, _ error) {
	if !r.profiling() {
		return nil, nil, nil
	}
	address, err := freeAddress()
	p := &profiler{address, r.path("profile-" + rand.Text())}
	return []string{"COUNTERSIGN_BENCH_PROFILER=" + p.address, "COUNTERSIGN_BENCH_PROFILE=" + p.stem}, p, err
}

// usage is what a piece of work cost its servers. Allocations are known only from a profiler.
type usage struct {
	took, cpu                 time.Duration
	allocations, allocatedKiB float64
}

// watch times work, and keeps each server's profiles of it under a name.
func (s *subject) watch(ctx context.Context, name string, work func() error) (used usage, err error) {
	profiled := slices.DeleteFunc(slices.Clone(s.servers), func(p *process) bool { return p.profiler == nil || name == "" })
	for _, server := range profiled {
		if _, err := server.profiler.order(ctx, "start"); err != nil {
			return used, err
		}
	}
	cpu, began := s.cpu(), time.Now()
	err = work()
	used.took, used.cpu = time.Since(began), s.cpu()-cpu
	for _, server := range profiled {
		err = errors.Join(err, server.profiler.stop(ctx, s.rig.samples(name), &used))
	}
	return used, err
}

func (p *profiler) stop(ctx context.Context, dir string, used *usage) error {
	answer, err := p.order(ctx, "stop")
	if err != nil {
		return err
	}
	var count, kiB float64
	_, err = fmt.Sscan(string(answer), &count, &kiB)
	used.allocations, used.allocatedKiB = used.allocations+count, used.allocatedKiB+kiB
	err = errors.Join(err, os.MkdirAll(dir, 0o700))
	kept := filepath.Join(dir, rand.Text())
	for _, kind := range []string{".cpu", ".before", ".after"} {
		err = errors.Join(err, os.Rename(p.stem+kind, kept+kind))
	}
	return err
}

func (p *profiler) order(ctx context.Context, what string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+p.address+"/"+what, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// mergeProfiles writes what -profile and -pgo ask for.
func (r *rig) mergeProfiles(ctx context.Context) (err error) {
	matching := func(scenario, kind string) []string {
		files, _ := filepath.Glob(r.samples(scenario, "*."+kind)) // the pattern is a good one
		return files
	}
	merge := func(file string, args []string) {
		if err == nil {
			_, err = output(ctx, "go", append([]string{"tool", "pprof", "-proto", "-output", file}, args...)...)
		}
	}
	if r.pgo != "" {
		merge(r.pgo, matching("*", "cpu"))
	}
	if r.profiles == "" {
		return err
	}
	scenarios, readErr := os.ReadDir(r.samples())
	err = errors.Join(err, readErr, os.MkdirAll(r.profiles, 0o755))
	for _, scenario := range scenarios {
		name, base := scenario.Name(), r.path("base.allocs")
		merge(filepath.Join(r.profiles, name+".cpu"), matching(name, "cpu"))
		merge(base, matching(name, "before"))
		merge(filepath.Join(r.profiles, name+".allocs"), append([]string{"-base", base}, matching(name, "after")...))
	}
	return err
}
