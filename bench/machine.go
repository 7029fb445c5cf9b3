package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// cpu returns the user and system time so far, or zero where there is no /proc. It adds up the threads, whose
// times are exact and which Go does not end.
func (p *process) cpu() (sum time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.pid)) // the pattern is a good one
	for _, thread := range threads {
		stat, _ := os.ReadFile(thread)
		running, _, _ := strings.Cut(string(stat), " ")
		nanoseconds, _ := strconv.ParseInt(running, 10, 64)
		sum += time.Duration(nanoseconds)
	}
	return sum
}

func (p *process) residentMiB() int { return p.memoryMiB("VmRSS") }
func (p *process) peakMiB() int     { return p.memoryMiB("VmHWM") }

// memoryMiB returns zero where there is no /proc.
func (p *process) memoryMiB(kind string) int {
	kiB, _ := strconv.Atoi(strings.TrimSuffix(procValue(fmt.Sprintf("/proc/%d/status", p.pid), kind), " kB"))
	return kiB >> 10
}

func processorName() string { return procValue("/proc/cpuinfo", "model name") }

func procValue(path, name string) string {
	content, _ := os.ReadFile(path) // a system without it tells nothing
	for line := range strings.Lines(string(content)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// timeFsync returns the median time to append 4 KiB to a file in dir and sync it.
func timeFsync(dir string) (time.Duration, error) {
	file, err := os.CreateTemp(dir, "fsync")
	if err != nil {
		return 0, err
	}
	defer file.Close()
	page, times := make([]byte, 4<<10), make([]time.Duration, 101)
	for i := range times {
		began := time.Now()
		_, err := file.Write(page)
		if err := errors.Join(err, file.Sync()); err != nil {
			return 0, err
		}
		times[i] = time.Since(began)
	}
	return median(times, func(t time.Duration) time.Duration { return t }), nil
}
