package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"
)

const (
	wideScenario = "wide"
	// A feature is used until it has had mostUses, or has taken useFor in all.
	mostUses = 7
	useFor   = time.Second
)

// A feature is one thing that a user does, and what a right answer holds.
type feature struct {
	title string
	use   use
	want  string
}

// A use does it once. {names} in what it asks, and in want, stand for things that the estate has.
type use func(context.Context, *estate) ([]byte, error)

type wideResult struct {
	estates [2]holdings
	rows    []featureTimings
}

type featureTimings struct {
	title string
	// uses has those at the small gate, and those at the large one.
	uses [2][]usage
	kiB  int
}

// measureWide times each feature at a gate that holds little and at one that holds much, in turns.
func measureWide(ctx context.Context, r *rig) (_ *wideResult, err error) {
	var estates [2]*estate
	for i, has := range r.estates {
		fmt.Fprintln(r.progress, "filling a gate with", has)
		if estates[i], err = r.newEstate(ctx, has); err != nil {
			return nil, err
		}
	}
	result := &wideResult{estates: r.estates}
	for _, f := range features {
		if r.features != nil && !r.features.MatchString(f.title) {
			continue
		}
		row, failure := f.compare(ctx, estates, min(mostUses, 2*r.rounds-1))
		if failure != nil { // the others go on, since filling the gates took long
			err = errors.Join(err, fmt.Errorf("%s: %w", f.title, failure))
			continue
		}
		result.rows = append(result.rows, row)
	}
	return result, errors.Join(err, estates[0].close(), estates[1].close())
}

func (f feature) compare(ctx context.Context, estates [2]*estate, uses int) (featureTimings, error) {
	row := featureTimings{title: f.title}
	for began := time.Now(); len(row.uses[0]) < uses && time.Since(began) < useFor; {
		for i, e := range estates {
			used, size, err := f.measure(ctx, e, i == 1)
			if err != nil {
				return row, err
			}
			row.uses[i], row.kiB = append(row.uses[i], used), size>>10
		}
	}
	return row, nil
}

var notInAName = regexp.MustCompile(`[^a-z0-9]+`)

func (f feature) measure(ctx context.Context, e *estate, profiled bool) (used usage, size int, err error) {
	var name string
	if profiled {
		name = strings.Trim(notInAName.ReplaceAllString(strings.ToLower(f.title), "-"), "-")
	}
	var answer []byte
	used, err = e.subject().watch(ctx, name, func() error {
		answer, err = f.use(ctx, e)
		return err
	})
	if want := e.spell(f.want); err == nil && !bytes.Contains(answer, []byte(want)) {
		err = fmt.Errorf("the answer lacks %q: %.500s", want, answer)
	}
	return used, len(answer), err
}

func (result *wideResult) write(w io.Writer) {
	fmt.Fprintf(w, "\nThe small gate has %s.\nThe large one has %s.\n", result.estates[0], result.estates[1])
	var rows []string
	for _, row := range result.rows {
		took, cpu := func(u usage) float64 { return ms(u.took) }, func(u usage) float64 { return ms(u.cpu) }
		rows = append(rows, english.Sprintf("| %s | %.1f | %.1f | %.1f | %.1f | %d |", row.title,
			median(row.uses[0], took), median(row.uses[1], took), median(row.uses[0], cpu), median(row.uses[1], cpu), row.kiB))
	}
	table(w, "| feature | small, ms | large, ms | small, CPU ms | large, CPU ms | large answer, KiB |\n|---|--:|--:|--:|--:|--:|", rows)
}
