#!/bin/sh
# Sets up a trial on a fresh anvil, whose URL is in rpc.url.
#
#   sh trial.sh setup            keys for the operator and the rail, gas, and the token
#   sh trial.sh mint ADDRESS     gives an address 10,000 TRIAL
set -eu

# Anvil's first account. Its first contract always has the same address, which gate.yaml names.
funder=0xf39Fd6e51aad88F6F4ce6aB8827279cffFb92266
token=0x5FbDB2315678afecb367f032d93F642f64180aa3

send() {
	reply=$(curl --silent --show-error --retry 5 --retry-connrefused --noproxy '*' --header 'Content-Type: application/json' "$(cat rpc.url)" \
		--data "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"eth_sendTransactionSync\",\"params\":[{\"from\":\"$funder\",$1}]}")
	case $reply in
	*'"status":"0x1"'*) ;;
	*) echo "trial.sh: anvil answered $reply" >&2 && exit 1 ;;
	esac
}

case ${1:-} in
setup)
	send "\"nonce\":\"0x0\",\"data\":\"0x$(cat TrialToken.bin)\""
	send "\"to\":\"$(countersign-rail keygen rail.key)\",\"value\":\"0xde0b6b3a7640000\""
	ssh-keygen -q -t ed25519 -N "" -C operator -f operator
	sed -i.bak "s|operator: *{ groups: \[admins\]|&, software_keys: true, ssh_keys: [\"$(cat operator.pub)\"]|" gate.yaml
	rm gate.yaml.bak
	;;
mint)
	to=${2:?give the address}
	send "\"to\":\"$token\",\"data\":\"0x40c10f19$(printf '%024d%s%045d%s' 0 "${to#0x}" 0 21e19e0c9bab2400000)\""
	;;
*)
	echo "usage: sh trial.sh setup | mint ADDRESS" >&2
	exit 2
	;;
esac
