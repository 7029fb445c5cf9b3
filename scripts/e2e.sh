#!/usr/bin/env bash
# Runs the tests that need outside programs, on SQLite and then on a throw-away
# PostgreSQL. Missing programs are installed with apt-get, npm, micromamba and go. Arguments go to `go test`:
#
#   COUNTERSIGN_CORPUS=DIR scripts/e2e.sh [-run PATTERN] [-v]
#
# With --install it only installs.
set -euo pipefail

fail() {
	echo "e2e.sh: $*" >&2
	exit 1
}

[[ -d ${COUNTERSIGN_CORPUS:-}/invoices && -d $COUNTERSIGN_CORPUS/iso20022 && -d $COUNTERSIGN_CORPUS/azure ]] ||
	fail "set COUNTERSIGN_CORPUS to the folder that holds invoices/, iso20022/ and azure/"
COUNTERSIGN_CORPUS=$(cd "$COUNTERSIGN_CORPUS" && pwd)
export COUNTERSIGN_CORPUS DO_NOT_TRACK=1
unset COUNTERSIGN_TEST_DATABASE
cd "$(dirname "$0")/.."

have() { command -v "$1" >/dev/null; }

# Debian keeps the server's programs off PATH.
find_postgres() {
	local bin
	bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
	if [[ -x $bin/initdb ]]; then PATH=$bin:$PATH; fi
}

install_programs() {
	local missing=() sudo=()
	find_postgres
	have initdb || missing+=(postgresql)
	have curl || missing+=(curl)
	have jq || missing+=(jq)
	have openssl || missing+=(openssl)
	have xmllint || missing+=(libxml2-utils)
	have ssh-keygen && have ssh-agent || missing+=(openssh-client)
	have prlimit && have unshare || missing+=(util-linux)
	have mount || missing+=(mount)
	have nginx || [[ -x /usr/sbin/nginx ]] || missing+=(nginx)
	have systemd-analyze || missing+=(systemd)
	have zip || missing+=(zip)
	have script || missing+=(bsdutils)
	have chromium || have chromium-browser || have google-chrome || missing+=(chromium)
	((${#missing[@]})) || return 0
	have apt-get || fail "install these first: ${missing[*]}"
	((EUID == 0)) || sudo=(sudo)
	"${sudo[@]}" apt-get update -qq
	"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${missing[@]}"
	find_postgres
}

install_npm_packages() {
	have npm || fail "install Node.js 20 or later, with npm"
	(cd e2e && { npm ls >/dev/null 2>&1 || npm ci --loglevel=error; })
}

# The providers come from conda-forge too, so that OpenTofu downloads nothing.
install_tofu() {
	local packages=(opentofu=1.11.5 terraform-provider-azurerm=4.74.0 terraform-provider-azuread=3.8.0 terraform-provider-random=3.9.0)
	export COUNTERSIGN_TOFU=${XDG_CACHE_HOME:-$HOME/.cache}/countersign/tofu
	[[ -f $COUNTERSIGN_TOFU/pinned && $(<"$COUNTERSIGN_TOFU/pinned") == "${packages[*]}" ]] && return
	have micromamba || fail "install micromamba, which fetches OpenTofu from conda-forge"
	rm -rf "$COUNTERSIGN_TOFU"
	micromamba create --quiet --yes --prefix "$COUNTERSIGN_TOFU" --override-channels --channel conda-forge "${packages[@]}"
	echo "${packages[*]}" >"$COUNTERSIGN_TOFU/pinned"
}

# The benchmark's peer. Its test needs no particular release, and this one needs no build.
install_opa() {
	local home=${XDG_CACHE_HOME:-$HOME/.cache}/countersign/opa
	[[ -x $home/bin/opa ]] || micromamba create --quiet --yes --prefix "$home" --override-channels --channel conda-forge opa=1.17.0
	PATH=$PATH:$home/bin
}

# A witness and a checker of tiles, by other people. Go builds again only what has changed.
install_log_tools() {
	export COUNTERSIGN_TOOLS=${XDG_CACHE_HOME:-$HOME/.cache}/countersign/tools
	GOBIN=$COUNTERSIGN_TOOLS CGO_ENABLED=0 go install filippo.io/torchwood/cmd/{litewitness,witnessctl}@v0.6.1
	GOBIN=$COUNTERSIGN_TOOLS CGO_ENABLED=0 go install github.com/transparency-dev/tessera/cmd/fsck@v1.0.4
}

# PostgreSQL refuses to run as root.
as_database_owner() {
	if ((EUID == 0)); then
		(cd "$cluster" && setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@")
	else
		"$@"
	fi
}

stop_postgres() {
	if [[ -f $cluster/data/postmaster.pid ]]; then
		as_database_owner pg_ctl stop --silent --pgdata "$cluster/data" --mode immediate
	fi
	rm -rf "$cluster"
}

start_postgres() {
	local password port
	cluster=$(mktemp -d)
	trap stop_postgres EXIT
	password=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
	echo "$password" >"$cluster/password"
	((EUID != 0)) || chown -R nobody "$cluster"
	as_database_owner initdb --pgdata "$cluster/data" --username countersign --pwfile "$cluster/password" \
		--auth scram-sha-256 --encoding UTF8 --locale C --no-sync >/dev/null
	port=$(node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { console.log(String(s.address().port)); s.close() })')
	as_database_owner pg_ctl start --silent --wait --pgdata "$cluster/data" --log "$cluster/log" \
		--options "-c listen_addresses=127.0.0.1 -c port=$port -c unix_socket_directories= -c max_connections=600" ||
		fail "PostgreSQL did not start: $(cat "$cluster/log")"
	database="postgres://countersign:$password@127.0.0.1:$port/postgres?sslmode=disable"
}

# Prints the packages with a test file that matches a pattern.
packages_with() {
	grep -rlE --include='*_test.go' --exclude-dir=node_modules "$1" . | sed 's|/[^/]*$||' | sort -u
}

install_programs
install_npm_packages
install_tofu
install_opa
install_log_tools
[[ ${1:-} != --install ]] || exit 0
start_postgres

echo "== Types of the scripts"
e2e/node_modules/.bin/tsc --project tsconfig.json --checkJs

echo "== The contracts' bytecode, from their source"
node e2e/compile-contracts.mjs

# -count=1, because Go's test cache sees neither the built binary nor the database.
echo "== With outside programs"
packages_with '^//go:build e2e' | xargs go test -tags e2e -count=1 "$@"

echo "== On PostgreSQL"
# The packages whose tests are about storage, or ask the most of it.
export COUNTERSIGN_TEST_DATABASE=$database
go test -tags e2e -count=1 "$@" ./e2e/faults ./internal/{app,fixture,gate/...,ledger,server/console,server/rest}
go test -tags e2e -count=1 -run '^TestManual$' "$@" ./e2e
