"""`seine redis`, with the real server."""

import os
import signal
import socket

import psutil
import pytest
import redis

from benchmarks.crawlers import stored_pages
from benchmarks.timing import free_port
from seine.folder import Folder
from seine.keepalive import kept_jobs, supervisor_pid
from seine.keepalive.shared_redis import redis_pid
from tests.support.commands import are_gone, kill_all, seine, wait_until
from tests.support.keepalive import run_cron_entries


def share(folder, *arguments, **options):
    return seine("redis", "--dir", folder.root, *arguments, **options)


def url_in(done):
    return done.stdout.strip().removeprefix("SEINE_REDIS=")


def test_cron_alone_brings_back_redis_and_two_instances(folder, web, crontab, tmp_path):
    folders = [folder, other := Folder(tmp_path / "other")]
    other.create()
    other.env_file.write_text(share(folder, f"127.0.0.1:{free_port()}").stdout)
    seine("add", "--dir", folder.root, *web.web.seeds)
    seine("pause", "--dir", folder.root)  # or the first instance might finish before the second is up
    try:
        for number, each in enumerate(folders):
            (file := each.root / "instance.txt").write_text(f"numInstances=2\ninstanceId={number}\n")
            seine("start", "--dir", each.root, *web.web.seeds, "--delay", "0.3", "--instance-file", file)
        seine("resume", "--dir", folder.root)
        wait_until(web.pages)
        tops = [psutil.Process(pid) for pid in (redis_pid(folder), *map(supervisor_pid, folders))]
        everything = tops + [child for top in tops for child in top.children(recursive=True)]
        kill_all(everything)
        wait_until(lambda: are_gone(everything))
        assert len(list(stored_pages([each.root for each in folders]))) < web.web.size

        assert [(done.returncode, done.stderr) for done in run_cron_entries(crontab)] == [(0, "")] * 3
        wait_until(lambda: not any(map(supervisor_pid, folders)), 120)
    finally:
        seine("stop", "--dir", other.root)
    assert sorted(stored_pages([each.root for each in folders])) == sorted(web.web.urls())
    assert not kept_jobs(folder)
    assert redis_pid(folder)


def test_it_needs_a_password_that_other_users_cannot_see(folder, crontab):
    port = free_port()
    url = url_in(share(folder, f"127.0.0.1:{port}"))
    with redis.Redis("127.0.0.1", port, retry=None) as stranger, pytest.raises(redis.AuthenticationError):
        stranger.ping()
    password = redis.connection.parse_url(url)["password"]
    assert password not in " ".join(psutil.Process(redis_pid(folder)).cmdline()) + crontab.read_text()
    files = [path for path in folder.root.rglob("*") if path.is_file()]
    holders = [path for path in files if password.encode() in path.read_bytes()]
    assert {path.stat().st_mode & 0o777 for path in holders} == {0o600}


def test_a_restart_keeps_the_password_the_data_and_the_users_settings(folder, crontab):
    address = f"127.0.0.1:{free_port()}"
    url = url_in(share(folder, address))
    with redis.Redis.from_url(url) as client:
        client.set("kept", 1)
    with (folder.root / "shared-redis/redis.conf").open("a") as settings:
        settings.write("maxmemory 5000000000\n")
    seine("stop", "--dir", folder.root)
    assert url_in(share(folder)) == url

    assert url_in(share(folder, address)) == url
    with redis.Redis.from_url(url) as client:
        assert (client.get("kept"), client.config_get("maxmemory")) == (b"1", {"maxmemory": "5000000000"})
    assert len(crontab.read_text().splitlines()) == 1


def test_off_keeps_it_down(folder, crontab):
    share(folder, f"127.0.0.1:{free_port()}")
    entry = crontab.read_text()
    assert "Stopped" in share(folder, "off").stderr
    crontab.write_text(entry)
    run_cron_entries(crontab)
    assert (redis_pid(folder), crontab.read_text()) == (None, "")
    assert "no shared Redis" in share(folder, expect=1).stderr


def test_a_server_that_cannot_come_back_says_where_to_look(folder, crontab):
    share(folder, f"127.0.0.1:{(port := free_port())}")
    os.kill(redis_pid(folder), signal.SIGKILL)
    wait_until(lambda: not redis_pid(folder))
    with socket.create_server(("127.0.0.1", port)):
        assert "in use" in share(folder, f"127.0.0.1:{port}", expect=2).stderr
    (folder.root / "shared-redis/redis.conf").write_text("no-such-setting 1\n")
    (minute,) = run_cron_entries(crontab)
    assert (minute.returncode, "shared-redis.log" in minute.stderr) == (1, True)


@pytest.mark.parametrize(
    "address", ["localhost", "0.0.0.0", "127.0.0.1:0", "127.0.0.1:x", "redis://127.0.0.1"]
)
def test_what_is_not_an_address_is_refused(folder, crontab, address):
    assert "10.0.0.10" in share(folder, address, expect=2).stderr
    assert not crontab.exists()


def test_the_setting_for_another_redis_is_not_overwritten(folder):
    folder.create()
    folder.env_file.write_text(setting := "SEINE_REDIS=redis://:hush@127.0.0.1:1\n")
    refusal = share(folder, f"127.0.0.1:{free_port()}", expect=2).stderr
    assert ("has a Redis" in refusal, "hush" in refusal) == (True, False)
    assert folder.env_file.read_text() == setting
