#!/bin/sh
# Makes the secrets of compose.yaml on its first start. Each kind of client has its own volume
# under /access, so that only the servers can read the key, and Prometheus cannot move an actuator.
set -eu

# The file that is written last shows that an earlier run finished.
[ ! -e /credentials/pgpass ] || exit 0

pronc credentials create /credentials --host server --host haproxy >/dev/null
pronc credentials revoke /credentials control
pronc credentials revoke /credentials read

cp /credentials/cert.pem /access/metrics/
pronc credentials add-token /credentials prometheus >/access/metrics/token

cp /credentials/cert.pem /access/plants/
for session in "$@"; do
    pronc credentials add-token /credentials "$session" --role control --session "$session" \
        >"/access/plants/$session"
done

python -c 'import secrets; print(secrets.token_hex(32))' >/access/database/password
umask 077
echo "postgresql:*:pronc:pronc:$(cat /access/database/password)" >/credentials/pgpass
