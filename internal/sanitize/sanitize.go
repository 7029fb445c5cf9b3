// Package sanitize finds what must not be published in a folder (identifiers of
// a tenant, addresses and credentials) and can put placeholders in their place.
package sanitize

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A Finding is one value that must not be published.
type Finding struct {
	// File is relative to the folder, with slashes.
	File string `json:"file"`
	// Line is 0 where it is the file's name that gives something away.
	Line int  `json:"line"`
	Kind Kind `json:"kind"`
	// Excerpt is enough to recognise the value, and never all of it.
	Excerpt string `json:"excerpt"`
	// Placeholder is set once it stands in the value's place.
	Placeholder string `json:"placeholder,omitzero"`
}

// A Skipped file was not looked into.
type Skipped struct {
	File    string `json:"file"`
	Because string `json:"because"`
}

// A Report is what a folder held.
type Report struct {
	Scanned  int       `json:"scanned"`
	Findings []Finding `json:"findings"`
	Skipped  []Skipped `json:"skipped"`
}

// Remaining counts the findings that are still there.
func (r *Report) Remaining() (n int) {
	for _, f := range r.Findings {
		if f.Placeholder == "" {
			n++
		}
	}
	return n
}

// Scan reports what is in a folder, and changes nothing.
func Scan(dir string) (*Report, error) { return run(dir, false) }

// Rewrite is Scan, and replaces what it finds inside files. It renames nothing.
func Rewrite(dir string) (*Report, error) { return run(dir, true) }

type sweep struct {
	root         *os.Root
	files        []string
	finder       finder
	placeholders placeholders
	report       Report
}

func run(dir string, write bool) (*Report, error) {
	resolved, err := filepath.Abs(dir)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(strings.Split(filepath.ToSlash(resolved), "/"), isGit) {
		return nil, errors.New("this is inside .git, which is never touched; name the working tree")
	}
	root, err := os.OpenRoot(resolved)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	s := &sweep{root: root}
	// Everything is read before anything is written: a secret may be named in one file and used in an earlier one.
	if err := fs.WalkDir(root.FS(), ".", s.survey); err != nil {
		return nil, fmt.Errorf("%w; nothing was changed, so make it readable or move it, and run again", err)
	}
	for _, name := range s.files {
		if err := s.inspect(name, write); err != nil {
			return nil, fmt.Errorf("%s: %w; this file and those after it are unchanged, so mend that and run again", name, err)
		}
	}
	slices.SortStableFunc(s.report.Findings, func(a, b Finding) int { return strings.Compare(a.File, b.File) })
	s.report.Scanned = len(s.files)
	return &s.report, nil
}

func isGit(name string) bool { return strings.EqualFold(name, ".git") }

func (s *sweep) survey(name string, entry fs.DirEntry, err error) error {
	switch {
	case err != nil || name == ".":
		return err
	case isGit(entry.Name()) && entry.IsDir():
		return fs.SkipDir
	case isGit(entry.Name()):
		return nil
	}
	s.inspectName(name)
	if entry.IsDir() {
		return nil
	}
	file, err := readText(s.root, name)
	if because, skip := errors.AsType[notText](err); skip {
		s.report.Skipped = append(s.report.Skipped, Skipped{name, string(because)})
		return nil
	} else if err != nil {
		return err
	}
	s.files = append(s.files, name)
	s.finder.learn(name, file.text)
	s.placeholders.reserve(file.text)
	return nil
}

// vaults are files that hold secrets in forms that no pattern can find.
var vaults = []string{".pfx", ".p12", ".jks", ".keystore", ".kdbx", ".ppk", ".tfstate", ".tfstate.backup", ".tfplan", ".publishsettings"}

func (s *sweep) inspectName(name string) {
	base := path.Base(name)
	for _, ending := range vaults {
		if strings.HasSuffix(strings.ToLower(base), ending) {
			s.report.Findings = append(s.report.Findings, Finding{File: name, Kind: SensitiveFile, Excerpt: "*" + ending})
		}
	}
	for _, m := range s.finder.find("", base) {
		s.report.Findings = append(s.report.Findings, Finding{File: name, Kind: m.kind, Excerpt: m.excerpt(base)})
	}
}

func (s *sweep) inspect(name string, write bool) error {
	file, err := readText(s.root, name)
	if err != nil {
		return err
	}
	matches := s.finder.find(name, file.text)
	line, counted := 1, 0
	for _, m := range matches {
		line, counted = line+strings.Count(file.text[counted:m.start], "\n"), m.start
		finding := Finding{File: name, Line: line, Kind: m.kind, Excerpt: m.excerpt(file.text)}
		if write {
			finding.Placeholder = s.placeholders.of(m, file.text)
		}
		s.report.Findings = append(s.report.Findings, finding)
	}
	if !write || len(matches) == 0 {
		return nil
	}
	if file.text, err = s.clean(name, file.text); err != nil {
		return err
	}
	return file.replace(s.root, name)
}

// clean goes round again because taking one value out can lay another bare.
func (s *sweep) clean(name, text string) (string, error) {
	const rounds = 10
	for range rounds {
		matches := s.finder.find(name, text)
		if len(matches) == 0 {
			return text, nil
		}
		text = s.placeholders.fill(text, matches)
	}
	return "", errors.New("placeholders do not clear it, and it needs editing by hand")
}
