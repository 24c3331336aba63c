# shellcheck shell=bash disable=SC2154
# The tests that run on each stack, with warnings as errors.

source "$root/scripts/lib/temporary_sandbox.sh"
export WERROR=1

stage() {
    say ""
    say "== $1 (at $SECONDS s)"
}

# run_tests [PYTEST_ARGUMENT...]
run_tests() {
    stage "Unit tests"
    project_make --silent -j"$(nproc)" unitcheck

    stage "Sandbox"
    use_temporary_sandbox

    stage "SQL tests"
    scripts/installcheck
    # Its streams would otherwise hold workers that the next tests need.
    dropdb --force regression

    stage "Integration tests"
    scripts/python -m pytest "$@"

    stage "All passed"
}
