# shellcheck shell=bash disable=SC2154
# The newest supported PostgreSQL, libraries and compiler, from conda-forge.

newest_packages=(postgresql=18 librdkafka=2.14 simdjson=4 gxx_linux-64 libcurl krb5 cyrus-sasl openssl gtest libprotobuf pkg-config)

# The servers that root starts run as another user, who cannot enter root's home directory.
newest_cache=$cache
((EUID != 0)) || newest_cache=/var/cache/kafka_stream
newest_prefix=$newest_cache/newest-$(digest <<<"${newest_packages[*]}")

# conda-forge has no libcsv. It is copied, since the system's directories would bring their other libraries too.
copy_system_libcsv() {
    local library
    library=$(realpath "$(g++ -print-file-name=libcsv.so)")
    cp /usr/include/csv.h "$1/include/"
    cp "$library" "$1/lib/libcsv.so.3"
    ln -s libcsv.so.3 "$1/lib/libcsv.so"
}

create_newest() {
    say "Installing from conda-forge into $1: ${newest_packages[*]}"
    quietly micromamba create --yes --prefix "$1" --override-channels --channel conda-forge "${newest_packages[@]}"
    copy_system_libcsv "$1"
    # This PostgreSQL was configured with a C library that still had that header.
    echo '#include <locale.h>' >"$1/include/xlocale.h"
}

# Installs the stack once, and has every later build and sandbox use it.
use_newest() {
    local compiler
    [[ -e $newest_prefix/.complete ]] || have micromamba ||
        die "micromamba was not found: install it from your system's packages or as the Mamba project's manual" \
            "describes under \"Micromamba Installation\", and put it on PATH"
    (
        umask 022
        mkdir -p "$newest_cache"
        cached "$newest_prefix" create_newest
    )
    pg_config=$newest_prefix/bin/pg_config
    compiler=$newest_prefix/bin/$(uname -m)-conda-linux-gnu-g++
    [[ ${CXX:-} != ccache\ * ]] || compiler="ccache $compiler"
    export PG_CONFIG=$pg_config CXX=$compiler PATH=$newest_prefix/bin:$PATH
}
