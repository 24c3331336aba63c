# shellcheck shell=bash disable=SC2154
# A private stand-in for the Schema Registry in $state: test/mock_registry.

registry_url() {
    echo "http://127.0.0.1:$(<"$state/registry.port")"
}

registry_exists() {
    [[ -e $state/registry.port ]]
}

registry_create() {
    mkdir -p "$state/registry/data"
    give_to_server "$state/registry/data"
    free_port >"$state/registry.port"
}

registry_running() {
    process_running registry "$state/registry/data"
}

registry_listens() {
    (: <>"/dev/tcp/127.0.0.1/$(<"$state/registry.port")") 2>/dev/null
}

registry_start() {
    ! registry_running || return 0
    # The servers' user may be unable to enter the checkout, or to run a Python from a home directory.
    install -D --mode 644 --target-directory "$state/registry/mock_registry" "$root"/test/mock_registry/*.py
    launch_process registry env PYTHONPATH="$state/registry" PATH="/usr/bin:$PATH" \
        python3 -B -m mock_registry "$(<"$state/registry.port")" "$state/registry/data/schemas.json"
    poll 30 registry_listens || die_with_log "The registry did not start" "$state/registry.log"
}

registry_stop() {
    signal_process registry TERM
}

registry_kill() {
    signal_process registry KILL
}
