#!/usr/bin/env bash
# Gather the instances' logs by rsync, for the indexer. Repeat it at any time: it copies only what is new,
# works while they crawl, and never deletes.
set -euo pipefail

usage() {
    cat >&2 <<END
Usage: collect.sh [--from DIR] [--into DIR] [USER@]HOST[:DIR]...
  --from DIR   the crawl folder on a host that names none (SEINE_DIR, else seine-data in the home folder)
  --into DIR   where each host gets a folder of its own (./collected)
A path that starts with /, ./ or ../ stands for a crawl folder on this machine.
END
    exit "$1"
}

from=${SEINE_DIR:-seine-data} into=collected sources=()
while [ $# -gt 0 ]; do
    case $1 in
        --from) from=${2:?--from needs a folder} && shift ;;
        --into) into=${2:?--into needs a folder} && shift ;;
        -h | --help) usage 0 ;;
        -* | '') usage 2 ;;
        *) sources+=("$1") ;;
    esac
    shift
done
[ ${#sources[@]} -gt 0 ] || usage 2
command -v rsync >/dev/null || { echo "collect.sh: rsync is not installed" >&2 && exit 1; }

# 24 means that a file vanished, as one does when it is compacted or moved to object storage.
copy() { rsync --recursive --times --protect-args --timeout 300 "$@" || [ $? = 24 ]; }

# The name of a source's copy. A checksum tells apart those that lose characters on the way.
name_of() {
    local LC_ALL=C name
    name=${1//[^A-Za-z0-9._-]/_}
    name=${name#"${name%%[!._]*}"}
    if [[ $1 =~ ^[A-Za-z0-9][A-Za-z0-9._:@/-]{0,99}$ ]]; then
        echo "$name"
    else
        echo "${name:0:100}-$(cksum <<<"$1" | cut -d' ' -f1)"
    fi
}

# Pages may come from behind a login, and the copy must not open them to other accounts.
umask 077

failed=0 flags=
# This machine's own instance belongs in the index too.
if [ -d "${SEINE_DIR:-seine-data}/pages" ]; then flags=$(printf ' --dir %q' "${SEINE_DIR:-seine-data}"); fi
for source in "${sources[@]}"; do
    name=$(name_of "${source%/}")
    case $source in /* | ./* | ../* | *:*) ;; *) source=$source:$from ;; esac
    mkdir -p "$into/$name"
    # A worker writes a page's body before its record. Copying records first keeps that true of the copy.
    # The status file says whose folder it is, even if that instance has stored nothing.
    if copy --exclude '*.bodies' "$source/pages/" "$into/$name/pages/" &&
        copy --include '/pages/' --include '/pages/*.bodies' --include '/run/' --include '/run/status.json' \
            --exclude '*' "$source/" "$into/$name/"; then
        echo "Collected $source." >&2
    else
        echo "collect.sh: could not collect $source" >&2
        failed=1
    fi
    if [ -n "$(ls "$into/$name/pages" 2>/dev/null)" ]; then flags+=$(printf ' --dir %q' "$into/$name"); fi
done
if [ -n "$flags" ]; then printf 'seine index%s --chunks %q\n' "$flags" "$into/chunks"; fi
exit "$failed"
