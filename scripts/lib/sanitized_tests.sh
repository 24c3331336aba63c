# shellcheck shell=bash disable=SC2154
# The tests under a sanitizer. They pass only if no process, of any server or unit test, has made a report.

source "$root/scripts/lib/test_stages.sh"
source "$root/scripts/lib/sanitizers.sh"

sanitized_unit_tests() (
    local directory=$root/build/$SANITIZER-unit status=0
    rm -rf "$directory"
    sanitizer_prepare "$directory"
    # shellcheck source=/dev/null
    source "$directory/environment"
    project_make --silent -j"$(nproc)" unitcheck || status=$?
    sanitizer_check "$directory" && return "$status"
)

# run_sanitized_tests SANITIZER [PYTEST_ARGUMENT...]
run_sanitized_tests() {
    local status=0
    export SANITIZER=$1

    # A report often explains a failure, so neither kind hides the other.
    stage "Unit tests"
    sanitized_unit_tests || status=$?

    stage "Sandbox"
    use_temporary_sandbox

    if [[ $SANITIZER == asan ]]; then
        stage "SQL tests"
        scripts/installcheck || status=$?
        dropdb --force regression
    fi

    stage "Integration tests"
    # The campaign's deadlines assume full speed.
    scripts/python -m pytest --ignore test/integration/test_soak.py "${@:2}" || status=$?

    stage "Sanitizer reports"
    # Leaks are found as each process exits.
    scripts/sandbox stop postgres
    sanitizer_check "$KAFKA_STREAM_SANDBOX/$SANITIZER"
    ((status == 0)) || die "the server made no reports, but tests failed"

    stage "All passed"
}
