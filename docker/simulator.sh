#!/bin/sh
# The simulators' entry point: `pronc simulate` on the session PRONC_SESSION, with the token in
# PRONC_TOKEN_FILE. `simulator is-stepping` is the health check.
set -eu

if [ -n "${PRONC_TOKEN_FILE:-}" ]; then
    PRONC_TOKEN=$(cat "$PRONC_TOKEN_FILE")
    export PRONC_TOKEN
fi

if [ "${1:-}" = is-stepping ]; then
    session=$(pronc sessions show --json "$PRONC_SESSION")
    printf %s "$session" | python -c '
import json, sys, time
status = json.load(sys.stdin)["status"]
sys.exit(not status["attached"] or time.time() - status.get("lastSeen", 0) > 60)'
else
    exec pronc simulate --session "$PRONC_SESSION" "$@"
fi
