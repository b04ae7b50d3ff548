#!/bin/sh
# Makes those secrets of compose.yaml that are not there yet. Each kind of client has its own volume
# under /access, so that only the servers can read the key, and Prometheus cannot move an actuator.
set -eu

# The file that is written last shows that an earlier run finished.
if [ ! -e /credentials/pgpass ]; then
    pronc credentials create /credentials --host server --host haproxy >/dev/null
    pronc credentials revoke /credentials control
    pronc credentials revoke /credentials read

    cp /credentials/cert.pem /access/metrics/
    cp /credentials/cert.pem /access/plants/
    pronc credentials add-token /credentials prometheus >/access/metrics/token

    python -c 'import secrets; print(secrets.token_hex(32))' >/access/database/password
    password=$(cat /access/database/password)
    (umask 077 && echo "postgresql:*:pronc:pronc:$password" >/credentials/pgpass)
fi

# A plant may have been added to the file since its first start.
for session in "$@"; do
    [ -s "/access/plants/$session" ] ||
        pronc credentials add-token /credentials "$session" --role control --session "$session" \
            >"/access/plants/$session"
done
