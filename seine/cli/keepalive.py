"""`seine start`, `stop`, `schedule` and `redis`."""

from typing import Annotated

import typer

from seine import locks
from seine.cli.options import CrawlFlags, Dir, Due, Seeds, folder_of, with_crawl_flags
from seine.cli.serve import ListenHost, Port, Private
from seine.errors import BadInput, Failure
from seine.terminal import say

app = typer.Typer()


def _warn_unless_cron_runs(consequence: str) -> None:
    from seine.keepalive import cron

    if not cron.is_running():
        say(f"The cron daemon is not running. Until it is, {consequence}.")


@app.command()
@with_crawl_flags
def start(
    flags: CrawlFlags,
    urls: Seeds = None,
    directory: Dir = None,
    serve: Annotated[
        bool, typer.Option("--serve", help="Also index and serve, past the crawl's end.")
    ] = False,
    host: ListenHost = None,
    port: Port = None,
    private_search: Private = None,
    refresh: Annotated[bool, typer.Option("--refresh", help="Visit the known pages again.")] = False,
    due: Due = False,
    use_cron: Annotated[
        bool | None,
        typer.Option("--cron/--no-cron", help="Have cron restart it after a reboot (if cron is installed)."),
    ] = None,
) -> None:
    """Crawl in the background, through crashes and reboots."""
    from seine.keepalive import cron, starting

    if due and not refresh:
        raise BadInput("--due chooses what --refresh visits: give both")
    with_cron = cron.is_installed() if use_cron is None else use_cron
    flags |= {"host": host, "port": port, "private_search": private_search}
    serve = bool(serve or host or port or private_search)
    starting.start(
        folder_of(directory), urls or [], flags, serve=serve, refresh=refresh, due=due, use_cron=with_cron
    )
    if with_cron:
        _warn_unless_cron_runs("nothing restarts supervisor after a reboot")
    elif use_cron is None:
        say("cron is not installed, so nothing restarts supervisor after a reboot.")


@app.command()
def stop(directory: Dir = None) -> None:
    """Stop the crawl and the server, and keep them stopped."""
    from seine.keepalive import starting

    folder = folder_of(directory)
    stopped = starting.stop(folder)
    say("Stopped. `seine start` goes on from here." if stopped else f"Nothing is running in {folder.root}.")


@app.command()
def schedule(
    time: Annotated[
        str | None, typer.Argument(metavar="[HH:MM|off]", help="Local time. Without it, show the schedule.")
    ] = None,
    directory: Dir = None,
    due: Due = False,
) -> None:
    """Refresh the crawl and update the index every day, by cron."""
    from seine.keepalive import schedule as daily

    folder = folder_of(directory)
    if (time or "").lower() == "off":
        say("Removed the daily refresh." if daily.unschedule(folder) else "No refresh was scheduled.")
        return
    if time is not None:
        daily.schedule(folder, time, due)
    elif due:
        raise BadInput("--due needs a time, as in `seine schedule 03:00 --due`")
    if set_for := daily.scheduled_time(folder):
        what = "Refresh the pages that are due," if daily.is_for_due_pages(folder) else "Refresh"
        print(f"{what} and index every day at {set_for}; the log is {folder.logs / 'refresh.log'}.")
        _warn_unless_cron_runs("no refresh happens")
    else:
        print("No refresh is scheduled.")


@app.command()
def redis(
    address: Annotated[
        str | None,
        typer.Argument(
            metavar="[IP[:PORT]|off]",
            help="Where the others reach this machine. Without it, show the setting.",
        ),
    ] = None,
    directory: Dir = None,
) -> None:
    """Run the Redis that several instances share. Cron keeps it up. Prints their setting."""
    from seine.keepalive import shared_redis

    folder = folder_of(directory)
    if (address or "").lower() == "off":
        say("Stopped the shared Redis." if shared_redis.unshare(folder) else "No shared Redis was running.")
        return
    if address is not None:
        shared_redis.share(folder, address)
    if not shared_redis.redis_pid(folder):
        raise Failure(f"no shared Redis is running in {folder.root}: `seine redis IP` starts one")
    say("Redis is running, and this folder uses it. Put this line in the .env of each other crawl folder:")
    print(f"SEINE_REDIS={shared_redis.redis_url(folder)}")
    _warn_unless_cron_runs("nothing restarts Redis")


@app.command(hidden=True)
def driver_pid(directory: Dir = None) -> None:
    """Print the running driver's pid, or nothing. scripts/getDriverPID calls this."""
    if pid := locks.driver_pid(folder_of(directory)):
        print(pid)
