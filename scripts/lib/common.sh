# shellcheck shell=bash disable=SC2034
# What every script shares: where things are, and how to talk to the user.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/kafka_stream
pg_config=${PG_CONFIG:-pg_config}

say() {
    printf '%s\n' "$*" >&2
}

die() {
    say "${0##*/}: $*"
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

find_clang() {
    command -v clang++-14 || command -v clang++
}

# A short name for standard input.
digest() {
    sha256sum | cut -c1-12
}

# Runs a command, showing its output only if it fails.
quietly() {
    local output status=0
    output=$("$@" 2>&1) || status=$?
    ((status == 0)) || say "$output"
    return "$status"
}

# poll SECONDS COMMAND...: succeeds as soon as the command does.
poll() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.1
    done
}

# cached DIRECTORY FUNCTION: has the function fill a directory of the cache, once for all checkouts.
cached() {
    local directory=$1 fill=$2
    mkdir -p "$cache"
    (
        flock 8
        if [[ ! -e $directory/.complete ]]; then
            rm -rf "$directory"
            "$fill" "$directory"
            touch "$directory/.complete"
        fi
    ) 8>"$directory.lock"
}

# download_jars NAME POM DIRECTORY
download_jars() {
    say "Downloading $1 with Maven into $3"
    quietly mvn --batch-mode --file "$2" dependency:copy-dependencies -DoutputDirectory="$3" -DmarkersDirectory="$3"
}

# The project's own make, free of the goals and job server of a make that called this script.
project_make() {
    MAKEFLAGS='' MAKELEVEL=0 make -C "$root" PG_CONFIG="$pg_config" ${CXX:+"CXX=$CXX"} "$@"
}
