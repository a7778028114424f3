#!/usr/bin/env bash
# What startCron.sh, stopCron.sh and getDriverPID share: `seine ACTION`, with the checkout's defaults.
#
#   crawl folder    --dir, SEINE_DIR, a socket-html folder beside the checkout, seine-data in the checkout
#   seeds           those given, else data/seeds.txt
#   instance file   the one given or remembered, else data/instanceInfo.txt
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
action=$1
shift

folder=${SEINE_DIR-} seeds=${SEINE_SEEDS-} instance_file=${SEINE_INSTANCE_FILE-} flag=
for argument; do
    case $flag$argument in
        --dir=*) folder=${argument#--dir=} ;;
        --instance-file=*) instance_file=given ;;
        --seeds=* | [!-]* | -h | --help) seeds=given ;;
    esac
    case $flag$argument in
        --*=* | --serve | --refresh | --cron | --no-cron | --*-search | [!-]*) flag= ;;
        *) flag=$argument= ;;
    esac
done

env_file_sets() { grep -qsE "^(export +)?$1 *=" .env; }

if [ -z "$folder" ] && ! env_file_sets SEINE_DIR; then
    folder=$root/seine-data
    if [ -d "$root/../socket-html" ]; then folder=$(dirname "$root")/socket-html; fi
    export SEINE_DIR=$folder
fi

if [ -x "$root/.venv/bin/seine" ] || ! seine=$(command -v seine); then
    seine=$root/.venv/bin/seine
    if [ "$action" = start ]; then "$root/scripts/setup.sh"; fi
    [ -x "$seine" ] || exit 0 # never installed, so nothing runs
fi

if [ "$action" = start ]; then
    if [ -z "$seeds" ] && ! env_file_sets SEINE_SEEDS; then
        if grep -qE '^[^#]*[[:alnum:]]' "$root/data/seeds.txt"; then
            set -- --seeds "$root/data/seeds.txt" "$@"
        elif [ -n "$folder" ] && [ ! -e "$folder/seine.toml" ]; then
            echo "seine: no seeds: list your sites in $root/data/seeds.txt, or give URLs or --seeds FILE" >&2
            exit 2
        fi
    fi
    if [ -z "$instance_file" ] && ! env_file_sets SEINE_INSTANCE_FILE &&
        ! grep -qsiE '^(seine_)?instance.file *=' "$folder/seine.toml" "$folder/.env"; then
        set -- --instance-file "$root/data/instanceInfo.txt" "$@"
    fi
    set -- --cron "$@"
fi
exec "$seine" "$action" "$@"
