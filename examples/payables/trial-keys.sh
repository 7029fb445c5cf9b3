#!/bin/sh
# Makes plain key files for the two signers and the nightly job, and writes them into team.yaml.
# It is for a trial: real signers hold passkeys or security keys.
set -eu

for name in controller treasurer nightly; do
	ssh-keygen -q -t ed25519 -N "" -C "$name" -f "$name"
done
for name in controller treasurer; do
	sed -i.bak "s|$name: { groups: \[finance\]|&, software_keys: true, ssh_keys: [\"$(cat "$name.pub")\"]|" team.yaml
done
sed -i.bak 's|started_by: \[finance\]|started_by: [finance, nightly]|' team.yaml
rm team.yaml.bak
printf '\nworkloads:\n  nightly: { ssh_keys: ["%s"] }\n' "$(cat nightly.pub)" >>team.yaml
