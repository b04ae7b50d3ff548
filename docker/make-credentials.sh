#!/bin/sh
# Makes those secrets of compose.yaml that are not there yet. Each kind of client has its own volume
# under /access, so that only the servers can read the key, and Prometheus cannot move an actuator.
# A run may be cut short anywhere, and the next one finishes its work.
set -eu

# token FILE NAME [OPTION]...
token() {
    file=$1
    shift
    [ ! -s "$file" ] || return 0
    if [ -e "$file" ]; then # a run was cut short here, and may have made a token that nobody has
        rm -f /credentials/tokens.json.lock
        pronc credentials revoke /credentials "$1" >/dev/null 2>&1 || true
    fi
    pronc credentials add-token /credentials "$@" >"$file"
}

# With no pgpass, no server has started yet, so nothing depends on an earlier certificate.
if [ ! -s /credentials/tokens.json ] && [ ! -s /credentials/pgpass ]; then
    draft=/credentials/draft
    rm -rf $draft
    pronc credentials create $draft --host server --host haproxy >/dev/null
    pronc credentials revoke $draft control
    pronc credentials revoke $draft read
    mv $draft/key.pem $draft/cert.pem $draft/tokens.json /credentials/
    rmdir $draft
fi

for copy in /access/metrics/cert.pem /access/plants/cert.pem; do
    [ -s $copy ] || cp /credentials/cert.pem $copy
done

token /access/metrics/token prometheus

if [ ! -s /credentials/pgpass ]; then
    password=/access/database/password
    [ -s $password ] || python -c 'import secrets; print(secrets.token_hex(32))' >$password
    (umask 077 && echo "postgresql:*:pronc:pronc:$(cat $password)" >/credentials/pgpass)
fi

# A plant may have been added to the file since its first start.
for session in "$@"; do
    token "/access/plants/$session" "$session" --role control --session "$session"
done
