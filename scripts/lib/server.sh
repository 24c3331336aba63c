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
