#!/usr/bin/env bash
# Start the crawl under supervisor, and have cron keep it alive. It takes the flags of `seine start`.
# Run it or source it: all happens in a subshell. keepalive.sh has the defaults.
(
    # Sourced without arguments, a script would see its caller's. Only bash can tell.
    if [ -n "${BASH_SOURCE-}" ] && [ "${BASH_ARGV-}" = "$BASH_SOURCE" ]; then set --; fi
    # bash and zsh name a sourced file. Under sh it is among the files that the shell has open.
    for self in "${BASH_SOURCE-}" "$0" "/proc/$$/fd/10" "/proc/$$/fd/11" "/proc/$$/fd/12"; do
        case $(readlink -f "$self") in */startCron.sh) break ;; esac
    done
    exec bash "$(dirname "$(readlink -f "$self")")/keepalive.sh" start "$@"
)
