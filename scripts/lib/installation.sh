# shellcheck shell=bash disable=SC2154
# A private copy of a PostgreSQL installation in $state/installation, so that nothing goes into the real one.
# PostgreSQL finds its files relative to its programs: these are copied, and all else is linked.

source "$root/scripts/lib/sanitizers.sh"

# pg_config is left out, as a build that found it on PATH would aim at the copy.
installation_programs=(postgres initdb pg_ctl pg_isready psql createdb dropdb createuser dropuser pgbench
    pg_dump pg_dumpall pg_restore pg_basebackup pg_upgrade pg_controldata pg_resetwal vacuumdb)

installation_create() {
    local copy=$state/installation bindir directory program
    bindir=$("$pg_config" --bindir)
    [[ -x $bindir/postgres ]] || die "there is no PostgreSQL server in $bindir: install it or set PG_CONFIG"
    rm -rf "$copy"
    mkdir -p "$copy$bindir"
    for program in "${installation_programs[@]}"; do
        [[ ! -e $bindir/$program ]] || cp "$bindir/$program" "$copy$bindir/"
    done
    for directory in "$("$pg_config" --sharedir)" "$("$pg_config" --pkglibdir)"; do
        mkdir -p "$copy$directory"
        cp --recursive --symbolic-link "$directory/." "$copy$directory/"
    done
    # An extension installed in the original must be neither used nor written to through a link.
    find "$copy" -type l \( -name 'kafka_stream.*' -o -name 'kafka_stream--*' \) -delete
    installation_relocates "$copy$bindir" || installation_add_search_paths
    [[ -z ${SANITIZER:-} ]] || sanitizer_wrap_server "$copy$bindir/postgres" "$state/$SANITIZER"
    ln -sfn "$copy$bindir" "$state/bin"
}

# installation_relocates DIRECTORY: whether programs copied there look for their files in the copy.
installation_relocates() {
    local libraries
    cp "$("$pg_config" --bindir)/pg_config" "$1/"
    libraries=$("$1/pg_config" --pkglibdir)
    rm "$1/pg_config"
    [[ $libraries != "$("$pg_config" --pkglibdir)" ]]
}

# Conda rewrites the paths inside programs, after which they always use the original's files.
installation_add_search_paths() {
    local copy=$state/installation
    grep -qs extension_control_path "$("$pg_config" --sharedir)/postgresql.conf.sample" ||
        die "this build of PostgreSQL cannot run from a copy; such builds work from version 18"
    cat >"$copy/search_paths.conf" <<CONF
dynamic_library_path = '$copy$("$pg_config" --pkglibdir)'
extension_control_path = '$copy$("$pg_config" --sharedir)'
CONF
}

installation_check_origin() {
    local bindir
    bindir=$("$pg_config" --bindir)
    [[ $(readlink "$state/bin") == "$state/installation$bindir" ]] ||
        die "this sandbox was not made from the PostgreSQL in $bindir: set PG_CONFIG, or run \"$0 down\" first"
    [[ -z ${SANITIZER:-} || -d $state/$SANITIZER ]] ||
        die "this sandbox was not made with SANITIZER=$SANITIZER: run \"$0 down\" first"
}

# Builds the extension and leaves it in $state/staged, since a running server's library must not be replaced.
extension_stage() {
    rm -rf "$state/staged"
    quietly project_make --silent -j"$(nproc)" install DESTDIR="$state/staged"
}

# extension_differs PATTERN: whether a staged file with such a name is not the installed one.
extension_differs() {
    local file
    while IFS= read -r -d '' file; do
        cmp -s "$state/staged/$file" "$state/installation/$file" || return 0
    done < <(find "$state/staged" -type f -name "$1" -printf '%P\0')
    return 1
}

# extension_install DESTDIR
extension_install() {
    cp --recursive --remove-destination "$1/." "$state/installation/"
}
