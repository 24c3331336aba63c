# shellcheck shell=bash disable=SC2154
# A sandbox that lasts as long as the calling script, apart from the one that the user may be working in.

remove_temporary_sandbox() {
    if (($? != 0)); then
        mkdir -p "$root/build/logs"
        cp "$KAFKA_STREAM_SANDBOX"/*.log "$root/build/logs" 2>/dev/null && say "The servers' logs are in build/logs."
    fi
    "$root/scripts/sandbox" down
    rm -rf "$KAFKA_STREAM_SANDBOX"
}

use_temporary_sandbox() {
    local variables
    KAFKA_STREAM_SANDBOX=$(mktemp --directory "/tmp/kafka_stream-${0##*/}-XXXXXX")
    export KAFKA_STREAM_SANDBOX
    trap remove_temporary_sandbox EXIT
    trap 'exit 130' HUP INT TERM
    "$root/scripts/sandbox" up
    variables=$("$root/scripts/sandbox" env)
    eval "$variables"
}
