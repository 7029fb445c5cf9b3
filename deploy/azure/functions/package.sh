#!/usr/bin/env bash
# Builds the gate as an Azure Functions custom handler for Linux. Needs Go and zip.
set -euo pipefail

if (($# != 1)); then
	echo "usage: package.sh FILE.zip" >&2
	exit 2
fi

here=$(cd "$(dirname "$0")" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

cp -R "$here/host.json" "$here/gate" "$stage"
CGO_ENABLED=0 GOOS=linux GOARCH=amd64 go build -C "$here/../../.." -trimpath -o "$stage/countersign" ./cmd/countersign
(cd "$stage" && zip -qr handler.zip host.json gate countersign)
mv "$stage/handler.zip" "$1"
