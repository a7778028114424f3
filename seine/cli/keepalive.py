"""`seine start`, `stop` and `schedule`."""

from typing import Annotated

import typer

from seine import locks
from seine.cli.options import CrawlFlags, Dir, Seeds, folder_of, with_crawl_flags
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
    host: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Where to serve (127.0.0.1).")] = None,
    port: Annotated[str | None, typer.Option(metavar="N", help="The port to serve on (8000).")] = None,
    refresh: Annotated[bool, typer.Option("--refresh", help="Visit the known pages again.")] = False,
    use_cron: Annotated[
        bool | None,
        typer.Option("--cron/--no-cron", help="Have cron restart it after a reboot (if cron is installed)."),
    ] = None,
) -> None:
    """Crawl in the background, and come back after any crash or reboot."""
    from seine.keepalive import cron, starting

    with_cron = cron.is_installed() if use_cron is None else use_cron
    flags |= {"host": host, "port": port}
    serve = bool(serve or host or port)
    starting.start(folder_of(directory), urls or [], flags, serve=serve, refresh=refresh, use_cron=with_cron)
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
    remove: Annotated[bool, typer.Option("--remove", help="The same as `off`.")] = False,
) -> None:
    """Refresh the crawl and update the index every day, by cron."""
    from seine.keepalive import schedule as daily

    folder = folder_of(directory)
    if remove or (time or "").lower() == "off":
        say("Removed the daily refresh." if daily.unschedule(folder) else "No refresh was scheduled.")
        return
    if time is not None:
        daily.schedule(folder, time)
    if set_for := daily.scheduled_time(folder):
        print(f"Refresh and index every day at {set_for}; the log is {folder.logs / 'refresh.log'}.")
        _warn_unless_cron_runs("no refresh happens")
    else:
        print("No refresh is scheduled.")


@app.command(hidden=True)
def driver_pid(directory: Dir = None) -> None:
    """Print the running driver's pid, or nothing. scripts/getDriverPID calls this."""
    if pid := locks.driver_pid(folder_of(directory)):
        print(pid)
