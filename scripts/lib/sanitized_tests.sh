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

    stage "Unit tests"
    sanitized_unit_tests

    stage "Sandbox"
    use_temporary_sandbox

    # A report often explains a failure, so neither kind hides the other.
    stage "SQL tests"
    scripts/installcheck || status=$?
    dropdb --force regression

    stage "Integration tests"
    scripts/python -m pytest "${@:2}" || status=$?

    stage "Sanitizer reports"
    # Leaks are found as each process exits.
    scripts/sandbox stop postgres
    sanitizer_check "$KAFKA_STREAM_SANDBOX/$SANITIZER"
    ((status == 0)) || die "there were no reports, but tests failed"

    stage "All passed"
}
