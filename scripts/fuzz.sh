#!/usr/bin/env bash
# Fuzzes each target in turn for a time. An input that fails is saved under the package's
# testdata/fuzz, where `go test` runs it from then on.
#
#   scripts/fuzz.sh [TIME [PATTERN [FLAG…]]]    such as: scripts/fuzz.sh 5m 'sheet|FuzzFold' -parallel 2
set -euo pipefail
cd "$(dirname "$0")/.."

failed=()
while read -r package target; do
	echo "== $package $target"
	# By default Go can spend a minute on shortening each new input, which is all of a short run.
	go test "$package" -run '^$' -fuzz "^$target\$" -fuzztime "${1:-10s}" -fuzzminimizetime 20x "${@:3}" </dev/null || failed+=("$package $target")
done < <(grep -rEo --include='*_test.go' --exclude-dir=node_modules '^func Fuzz\w+' . | sed -E 's|/[^/]*:func | |' | sort | grep -E "${2:-.}")

if ((${#failed[@]})); then
	printf 'failed: %s\n' "${failed[@]}" >&2
	exit 1
fi
