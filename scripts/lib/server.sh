# shellcheck shell=bash disable=SC2154
# What private servers share: their directory ($state), their user and their ports.

# PostgreSQL refuses to run as root, and a broker has no need to.
server_user=$(id -un)
as_server_user=()
if ((EUID == 0)); then
    server_user=nobody
    if id postgres &>/dev/null; then
        server_user=postgres
    fi
    as_server_user=(setpriv --reuid "$server_user" --regid "$(id -g "$server_user")" --clear-groups)
fi

# The caller's working directory may be closed to that user, and no server may keep the caller's lock.
as_server() {
    (cd / && exec "${as_server_user[@]}" "$@" 9>&-)
}

give_to_server() {
    chmod go-rwx "$@"
    ((EUID != 0)) || chown "$server_user:" "$@"
}

# Closes $state to everyone but its owner and the servers, who can write only to what they are given.
protect_state() {
    chmod 700 "$state"
    if ((EUID == 0)); then
        chgrp "$(id -g "$server_user")" "$state"
        chmod 750 "$state"
    fi
    as_server test -x "$state" || die "the user $server_user, who runs the servers, cannot reach $state"
}

# free_port [TAKEN...]: picks below the ephemeral range, so that no client takes a stopped server's port.
free_port() {
    local port
    while true; do
        port=$((10000 + SRANDOM % 22000))
        if [[ " $* " != *" $port "* ]] && ! grep -qs "$(printf ':%04X ' "$port")" /proc/net/tcp /proc/net/tcp6; then
            echo "$port"
            return
        fi
    done
}

die_with_log() {
    tail -n 30 "$2" >&2
    die "$1; its log is $2"
}

# launch_process NAME COMMAND...: detaches a server, and leaves NAME.pid and NAME.log.
launch_process() {
    (
        cd /
        exec setsid "${as_server_user[@]}" "${@:2}"
    ) </dev/null >>"$state/$1.log" 2>&1 9>&- &
    echo $! >"$state/$1.pid"
    disown
}

# process_running NAME ARGUMENT: the argument tells the server from a process that has since been given its pid.
process_running() {
    [[ -s $state/$1.pid ]] && grep -qsF "$2" "/proc/$(<"$state/$1.pid")/cmdline"
}

process_stopped() {
    ! "$1_running"
}

# signal_process NAME SIGNAL: waits for it to end.
signal_process() {
    "$1_running" || return 0
    kill -s "$2" "$(<"$state/$1.pid")"
    poll 120 process_stopped "$1" || die_with_log "The $1 process did not stop" "$state/$1.log"
}
