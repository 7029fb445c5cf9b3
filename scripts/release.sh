#!/usr/bin/env bash
# Builds the release archives and their checksums. The same commit and the same Go give the same bytes.
# It needs Go, git, GNU tar, find and coreutils, gzip and zip.
#
#   scripts/release.sh [--quick] VERSION DIR [OS/ARCH...]
#
# --quick builds as `go build` does, from its cache. That is for trying the script: its programs hold this machine's paths.
set -euo pipefail

fail() {
	echo "release.sh: $*" >&2
	exit 2
}

export GOFLAGS=-trimpath CGO_ENABLED=0 GOAMD64=v1 GOARM64=v8.0 GOEXPERIMENT='' GOWORK=off LC_ALL=C TZ=UTC
unset GZIP TAR_OPTIONS ZIP ZIPOPT
if [[ ${1:-} == --quick ]]; then
	unset GOFLAGS CGO_ENABLED
	shift
fi
(($# >= 2)) || fail "usage: release.sh [--quick] VERSION DIR [OS/ARCH...]"
[[ $1 =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]] || fail "write the version like v1.2.3"
[[ ! -e $2 || -z $(ls -A -- "$2") ]] || fail "$2 is not empty; name a new folder"
mkdir -p -- "$2"
version=$1 out=$(cd -- "$2" && pwd) platforms=("${@:3}")
((${#platforms[@]})) || platforms=(linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64)

cd "$(dirname "$0")/.."
committed=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# build OS/ARCH FOLDER
build() {
	GOOS=${1%/*} GOARCH=${1#*/} go build -buildvcs=false -o "$2/" \
		-ldflags "-s -w -X github.com/countersign-gate/countersign/internal/version.release=$version" ./cmd/...
}

host=$(go env GOHOSTOS)/$(go env GOHOSTARCH)
build "$host" "$stage/host"
mkdir "$stage/completions"
for program in countersign countersign-rail; do
	"$stage/host/$program" completion bash >"$stage/completions/$program.bash"
	"$stage/host/$program" completion zsh >"$stage/completions/_$program"
	"$stage/host/$program" completion fish >"$stage/completions/$program.fish"
	"$stage/host/$program" completion powershell >"$stage/completions/$program.ps1"
done

for platform in "${platforms[@]}"; do
	name=countersign_${version#v}_${platform/\//_}
	folder=$stage/$name
	if [[ $platform == "$host" ]]; then cp -R "$stage/host" "$folder"; else build "$platform" "$folder"; fi
	cp -R LICENSE README.md CHANGELOG.md "$stage/completions" "$folder"
	cp -R --parents docs/*.md docs/images "$folder"
	GOOS=${platform%/*} GOARCH=${platform#*/} bash scripts/release-licences.sh "$folder/licences"
	[[ $platform != linux/* ]] || cp -R deploy/systemd "$folder"
	chmod -R u=rwX,go=rX,a-s "$folder"
	find "$folder" -exec touch --date "@$committed" {} +
	if [[ $platform == windows/* ]]; then
		(cd "$stage" && find "$name" | sort | zip -qX -@ "$out/$name.zip")
	else
		tar --create --directory "$stage" --format ustar --sort name --owner 0 --group 0 --numeric-owner "$name" | gzip --no-name >"$out/$name.tar.gz"
	fi
done

cd "$out"
sha256sum countersign_* | tee SHA256SUMS
