# shellcheck shell=bash disable=SC2154
# A private PostgreSQL cluster in $state, run by the programs in $state/bin.

postgres_superuser=postgres

postgres_port() {
    cat "$state/postgres.port"
}

postgres_exists() {
    [[ -e $state/postgres.port ]]
}

# Whoever connects without a password can run programs as the server's user. So only the socket, in a closed
# directory, is trusted; the loopback port, which every local user can reach, asks for a password.
postgres_create() {
    local port socket_directory=$state/socket
    ((${#socket_directory} <= 90)) || die "$state is too long a path to hold a socket"
    port=$(free_port)
    rm -rf "$state/pgdata"
    mkdir -p "$state/pgdata" "$socket_directory"
    touch "$state/postgres.log"
    give_to_server "$state/pgdata" "$socket_directory" "$state/postgres.log"
    quietly as_server "$state/bin/initdb" --pgdata "$state/pgdata" --username "$postgres_superuser" \
        --encoding UTF8 --locale C.UTF-8 --auth-local trust --auth-host scram-sha-256 --no-sync
    cat >>"$state/pgdata/postgresql.conf" <<CONF
listen_addresses = '127.0.0.1'
port = $port
unix_socket_directories = '"$socket_directory"'
shared_preload_libraries = 'kafka_stream'
timezone = 'UTC'
CONF
    [[ ! -e $state/installation/search_paths.conf ]] ||
        cat "$state/installation/search_paths.conf" >>"$state/pgdata/postgresql.conf"
    echo "$port" >"$state/postgres.port"
}

postgres_control() {
    as_server env -u PGPORT "$state/bin/pg_ctl" --pgdata "$state/pgdata" --silent --timeout 120 "$@"
}

postgres_running() {
    postgres_exists && postgres_control status &>/dev/null
}

postgres_accepts_connections() {
    "$state/bin/pg_isready" --quiet --host "$state/socket" --port "$(postgres_port)" \
        --username "$postgres_superuser" --dbname postgres
}

postgres_start() {
    if ! postgres_running; then
        postgres_control start --log "$state/postgres.log" </dev/null ||
            die_with_log "PostgreSQL did not start" "$state/postgres.log"
    fi
    poll 120 postgres_accepts_connections || die_with_log "PostgreSQL is not ready" "$state/postgres.log"
}

postgres_stop() {
    ! postgres_running || postgres_control stop --mode fast
}

postgres_kill() {
    ! postgres_running || postgres_control stop --mode immediate
}

# Points libpq programs at this cluster, whatever the caller's environment says.
postgres_use() {
    unset PGHOSTADDR PGSERVICE
    export PGHOST=$state/socket PGUSER=$postgres_superuser PGDATABASE=$1
    PGPORT=$(postgres_port)
    export PGPORT
}
