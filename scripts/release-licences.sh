#!/usr/bin/env bash
# Copies into a new FOLDER the licences of all that the programs hold, when they are built for GOOS and GOARCH.
#
#   scripts/release-licences.sh FOLDER
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
out=${1:?name a new folder}
cp -R "$root/licences" "$out"
install -D "$(go env GOROOT)/LICENSE" "$out/go/LICENSE"

# A package can have a licence of its own, anywhere between its folder and its module's.
go list -C "$root" -buildvcs=false -deps -f '{{if and .Module (not .Module.Main)}}{{.Module.Path}}	{{.ImportPath}}	{{.Dir}}{{end}}' ./cmd/... |
	while IFS=$'\t' read -r module package folder; do
		while [[ $package == "$module"* ]]; do
			printf '%s\t%s\n' "$package" "$folder"
			[[ $package == */* ]] || break
			package=${package%/*} folder=${folder%/*}
		done
	done | sort -u |
	while IFS=$'\t' read -r package folder; do
		shopt -s nullglob nocaseglob
		for file in "$folder"/{licen[cs]e,copying,notice,patents}*; do
			[[ ! -f $file || $file == *.go ]] || install -D -m 644 -t "$out/$package" "$file"
		done
	done
