# shellcheck shell=bash disable=SC2154
# Runs code that was built with SANITIZER=asan or SANITIZER=tsan. Each process writes its reports to a file.

# sanitizer_prepare DIRECTORY: leaves there the settings, in "environment", and a place for the reports.
sanitizer_prepare() {
    local common="log_path=$1/reports/report:exitcode=0"
    mkdir -p "$1/reports"
    # The servers' user may be unable to enter the checkout.
    install --mode 644 "$root"/test/sanitizers/*.supp "$1"
    # A leak or a race leaves the exit code alone, since any other would restart the server under the next test.
    # GCC's UBSan writes only to stderr, so it aborts, and AddressSanitizer reports that.
    # The server does much of its work inside signal handlers, and forks there.
    printf 'export %s=%q\n' >"$1/environment" \
        ASAN_OPTIONS "$common:abort_on_error=1:handle_abort=1:detect_stack_use_after_return=1:quarantine_size_mb=64" \
        LSAN_OPTIONS "suppressions=$1/leaks.supp:print_suppressions=0" \
        UBSAN_OPTIONS "$common:halt_on_error=1:abort_on_error=1" \
        TSAN_OPTIONS "$common:suppressions=$1/races.supp:report_signal_unsafe=0:report_thread_leaks=0"
}

# sanitizer_wrap_server PROGRAM DIRECTORY: whoever starts that server, it has the runtime, and they do not.
sanitizer_wrap_server() {
    local preload
    sanitizer_prepare "$2"
    give_to_server "$2/reports"
    g++ -std=c++20 -O1 -g -fno-omit-frame-pointer -shared -fPIC -Wl,-z,initfirst -o "$2/support.so" \
        "$root"/test/sanitizers/*.cpp
    # The runtime looks for the C++ library's functions as it starts, which is before the extension is loaded.
    preload="$(g++ -print-file-name="lib$SANITIZER.so") $(g++ -print-file-name=libstdc++.so) $2/support.so"
    mv "$1" "$1.real"
    # The server leaks its copy of -D in PostmasterMain. Suppressing that function would hide every leak under it.
    cat >"$1" <<WRAPPER
#!/usr/bin/env bash
source ${2@Q}/environment
if [[ \$1 == -D ]]; then export PGDATA=\$2; shift 2; fi
LD_PRELOAD=${preload@Q} exec ${1@Q}.real "\$@"
WRAPPER
    chmod 755 "$1"
}

# sanitizer_check DIRECTORY: shows the reports, and fails if there are any.
sanitizer_check() {
    local reports=("$1"/reports/*)
    [[ -e ${reports[0]} ]] || return 0
    tail --verbose --lines +1 "${reports[@]}" >&2
    say "${#reports[@]} processes wrote the sanitizer reports above."
    return 1
}
