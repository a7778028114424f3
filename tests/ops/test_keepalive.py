"""`seine start` and `seine stop`, under the real supervisor."""

import json
import os
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest

from benchmarks.redis_servers import PASSWORD, RedisServer
from benchmarks.timing import free_port
from seine.folder import Folder, read_env_file
from seine.keepalive import kept_jobs, supervisor_pid
from seine.locks import driver_lock_file, driver_pid, exclusive, sign
from tests.support.commands import SEINE, are_gone, clean_environment, kill_all, seine, wait_until
from tests.support.keepalive import ENDLESS, holds_each_page_once, run_cron_entries, status_of
from tests.support.programs import require_program


def start(folder, *arguments, **options):
    return seine("start", "--dir", folder.root, *arguments, **options)


def test_a_finished_crawl_leaves_nothing_running_and_stays_so(folder, web, crontab, processes):
    start(folder, *web.web.seeds, "--delay", "0.1")
    entry = crontab.read_text()
    wait_until(lambda: not processes())
    assert holds_each_page_once(folder, web)
    assert status_of(folder)["state"] == "finished"
    assert crontab.read_text() == ""

    crontab.write_text(entry)  # as if the machine had died just before the entry was removed
    run_cron_entries(crontab)
    assert not processes()
    assert crontab.read_text() == ""


def test_a_stopped_crawl_stays_stopped_until_the_next_start(folder, web, crontab, processes):
    start(folder, *web.web.seeds, *ENDLESS)
    entry = crontab.read_text()
    assert "Stopped" in seine("stop", "--dir", folder.root).stderr
    assert not processes()
    assert crontab.read_text() == ""
    crontab.write_text(entry)
    run_cron_entries(crontab)
    assert not processes()
    assert "Nothing is running" in seine("stop", "--dir", folder.root).stderr


def test_a_driver_that_keeps_dying_at_once_keeps_coming_back(folder, web, processes):
    start(folder, *web.web.seeds, *ENDLESS)
    killed = set()
    while len(killed) < 5:  # supervisor's defaults give up after four
        for job in wait_until(lambda: processes("seine.keepalive crawl")):
            job.kill()
            killed.add(job.pid)
            psutil.wait_procs([job])
    assert wait_until(lambda: driver_pid(folder)) not in killed


def test_the_programs_end_with_a_killed_supervisor_and_cron_starts_one_new_set(
    folder, web, crontab, processes
):
    start(folder, *web.web.seeds, *ENDLESS, "--workers", "2", umask=0o077)
    wait_until(lambda: len(processes("seine.worker")) == 2)
    os.kill(supervisor_pid(folder), signal.SIGKILL)
    wait_until(lambda: not processes())

    with ThreadPoolExecutor(3) as pool:  # cron lets its runs overlap
        runs = [done for each in pool.map(run_cron_entries, [crontab] * 3) for done in each]
    assert [(done.returncode, done.stdout, done.stderr) for done in runs] == [(0, "", "")] * 3
    wait_until(lambda: len(processes("seine.worker")) == 2)
    assert [process.pid for process in processes("supervisor.supervisord")] == [supervisor_pid(folder)]
    assert not (folder.run / "supervisor.pid").stat().st_mode & 0o077


def test_after_a_reboot_cron_finishes_the_crawl_with_the_shells_settings(
    folder, web, crontab, processes, tmp_path
):
    require_program("redis-server")
    secret = "it's \\ a ${secret} #1"
    folder.root.mkdir()
    folder.settings_file.write_text(f'[sites."{web.web.seeds[0]}"]\nheaders.X-Key = {{env = "SITE_KEY"}}\n')
    with RedisServer(tmp_path, "127.0.0.1") as server:
        variables = {"SEINE_REDIS": server.url, "SEINE_DELAY": "600", "SITE_KEY": secret, "UNRELATED": "hush"}
        start(folder, *web.web.seeds, "--delay", "0.3", env=variables)
        wait_until(web.pages)
        visible = (
            " ".join(word for process in processes() for word in process.cmdline()) + crontab.read_text()
        )
        kill_all(processes("supervisor.supervisord") + processes())
        wait_until(lambda: not processes())
        assert not holds_each_page_once(folder, web)
        # A reboot may give a recorded pid to another process.
        for name in ("supervisor.pid", "supervisor.lock"):
            (folder.run / name).write_text(str(os.getpid()))

        run_cron_entries(crontab)
        wait_until(lambda: not processes())
        assert holds_each_page_once(folder, web)
        assert server.client.dbsize()

    assert read_env_file(folder.env_file) == {"SEINE_REDIS": server.url, "SITE_KEY": secret}
    readable = [path for path in folder.root.rglob("*") if path.is_file() and path.stat().st_mode & 0o077]
    for text in [visible.encode(), *(path.read_bytes() for path in readable)]:
        assert f":{PASSWORD}@".encode() not in text
        assert b"${secret}" not in text


def test_starting_again_restarts_the_crawl_only_for_new_settings(folder, web, crontab, processes):
    start(folder, *web.web.seeds, *ENDLESS)
    first = driver_pid(folder)
    assert "Already running" in start(folder, *web.web.seeds, *ENDLESS).stderr
    assert "Already running" in start(folder).stderr
    start(folder, "--workers", "many", expect=2)
    assert driver_pid(folder) == first

    start(folder, "--workers", "2")
    assert driver_pid(folder) != first
    wait_until(lambda: len(processes("seine.worker")) == 2)
    assert len(crontab.read_text().splitlines()) == 1


def test_a_refresh_that_is_interrupted_visits_the_site_once(folder, web, processes):
    seine("crawl", "--dir", folder.root, *web.web.seeds, "--delay", "0")
    web.clear_log()
    start(folder, "--refresh", "--delay", "0.2")
    wait_until(lambda: len(web.requests()) > 6)
    os.kill(driver_pid(folder), signal.SIGTERM)
    wait_until(lambda: not processes())
    unchanged = [request.url for request in web.requests() if request.result == "304"]
    assert set(unchanged) == web.web.urls()
    assert len(unchanged) <= web.web.size + web.web.hosts


def test_a_refresh_in_the_background_can_keep_to_what_is_due(folder, web, processes):
    seine("crawl", "--dir", folder.root, *web.web.seeds, "--delay", "0")
    web.clear_log()
    start(folder, "--refresh", "--due")
    wait_until(lambda: web.requests() and not processes())
    assert {request.url for request in web.requests() if request.result == "304"} == set(web.web.seeds)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "seed"),
        (("ftp://127.0.0.1/",), "ftp://"),
        (("http://127.0.0.1/", "--redis", "unix:///no/such"), "Redis"),
    ],
)
def test_nothing_is_installed_for_a_crawl_that_cannot_run(folder, crontab, arguments, cause):
    done = start(folder, *arguments, expect=None)
    assert done.returncode
    assert cause in done.stderr
    assert not crontab.exists()
    assert not supervisor_pid(folder)


def test_start_refuses_a_folder_with_a_foreground_crawl_and_stop_ends_that(folder, web, crontab):
    command = [*SEINE, "crawl", "--dir", folder.root, *web.web.seeds, *ENDLESS]
    with subprocess.Popen(command, env=clean_environment()) as crawl:
        wait_until(lambda: driver_pid(folder))
        refusal = start(folder, expect=None)
        seine("stop", "--dir", folder.root)
    assert (refusal.returncode, str(crawl.pid) in refusal.stderr) == (2, True)
    assert not crontab.exists()


def test_stop_spares_a_process_that_only_has_the_number_of_a_driver_in_a_container(folder):
    folder.create()
    with subprocess.Popen(["sleep", "600"]) as bystander, exclusive(driver_lock_file(folder)) as lock:
        sign(lock, bystander.pid)
        done, ending = seine("stop", "--dir", folder.root, expect=None), bystander.poll()
        bystander.kill()
    assert (done.returncode, "container" in done.stderr, ending) == (1, True, None)


def test_a_plan_left_by_a_reboot_does_not_let_start_end_a_foreground_crawl(folder, web, processes):
    start(folder, *web.web.seeds, *ENDLESS, "--no-cron")
    os.kill(supervisor_pid(folder), signal.SIGKILL)
    wait_until(lambda: not processes())
    with subprocess.Popen([*SEINE, "crawl", "--dir", folder.root], env=clean_environment()) as crawl:
        wait_until(lambda: driver_pid(folder))
        code, driver = start(folder, expect=None).returncode, driver_pid(folder)
        crawl.terminate()
    assert (code, driver) == (2, crawl.pid)


@pytest.mark.parametrize("lose", [shutil.rmtree, lambda root: root.rename(root.with_name("moved"))])
def test_everything_ends_when_the_folder_is_deleted_or_moved(folder, web, crontab, lose):
    start(folder, *web.web.seeds, *ENDLESS)
    wait_until(web.requests)
    supervisor = psutil.Process(supervisor_pid(folder))
    family = [supervisor, *supervisor.children(recursive=True)]
    for process in family:  # so that none writes into the folder meanwhile
        process.suspend()
    lose(folder.root)
    for process in family:
        process.resume()
    try:
        wait_until(lambda: are_gone(family))
    finally:
        with suppress(psutil.NoSuchProcess):
            supervisor.terminate()
    assert crontab.read_text() == ""


def test_an_id_that_is_live_elsewhere_is_refused_and_nothing_is_left(folder, web, crontab, tmp_path):
    require_program("redis-server")
    (tmp_path / "instance.txt").write_text("numInstances=2\ninstanceId=1\n")
    twin = Folder(tmp_path / "twin")
    with RedisServer(tmp_path, "127.0.0.1") as server:
        flags = (
            *web.web.seeds,
            *ENDLESS,
            "--redis",
            server.url,
            "--instance-file",
            tmp_path / "instance.txt",
        )
        start(folder, *flags, "--no-cron")
        try:
            assert "instance 1" in start(twin, *flags, expect=2).stderr
            assert not supervisor_pid(twin)
            assert crontab.read_text() == ""
        finally:
            seine("stop", "--dir", twin.root)


def test_a_user_who_may_not_use_cron_can_do_without(folder, web, crontab):
    crontab.with_name("crontab").write_text("#!/bin/sh\necho 'You are not allowed to use this' >&2; exit 1\n")
    assert "not allowed" in start(folder, *web.web.seeds, *ENDLESS, expect=1).stderr
    assert not kept_jobs(folder)
    start(folder, "--no-cron")
    assert driver_pid(folder)
    seine("stop", "--dir", folder.root)
    assert not driver_pid(folder)


def test_a_plan_from_a_newer_version_is_refused_untouched(folder, web):
    folder.create()
    (plan := folder.run / "keepalive.json").write_text('{"version": 2}')
    assert "newer" in start(folder, *web.web.seeds, expect=1).stderr
    assert plan.read_text() == '{"version": 2}'


def status_at(port, path, body=None, **headers):
    request = Request(f"http://127.0.0.1:{port}{path}", body, {"Content-Type": "application/json"} | headers)
    try:
        with build_opener(ProxyHandler({})).open(request) as reply:
            return reply.status
    except HTTPError as refusal:
        return refusal.code


def indexed_pages(port):
    try:
        with build_opener(ProxyHandler({})).open(
            f"http://127.0.0.1:{port}/api/search?q=site:127.1.0.1"
        ) as reply:
            return json.load(reply)["total"]
    except OSError:
        return 0


def test_the_server_outlives_the_crawl_and_comes_back_alone(folder, web, crontab, processes):
    port = free_port()
    start(folder, *web.web.seeds, "--delay", "0", "--serve", "--port", port)
    wait_until(lambda: kept_jobs(folder) == ("serve",))
    wait_until(lambda: indexed_pages(port), 200)
    os.kill(supervisor_pid(folder), signal.SIGKILL)
    wait_until(lambda: not processes())
    web.clear_log()

    run_cron_entries(crontab)
    wait_until(lambda: indexed_pages(port), 200)
    assert not driver_pid(folder)
    assert not web.requests()
    seine("stop", "--dir", folder.root)
    wait_until(lambda: not processes())


def test_start_takes_over_a_crawl_that_the_server_began(folder, web):
    port = free_port()
    start(folder, "--serve", "--port", port, "--allow-private", "127.0.0.0/8", "--delay", "3")
    seed = json.dumps({"Host": web.web.seeds[0]}).encode()
    assert status_at(port, "/crawl", seed) == 200
    servers_driver = wait_until(lambda: driver_pid(folder))

    start(folder, web.web.seeds[1], "--delay", "0", "--private-search")
    assert driver_pid(folder) != servers_driver
    wait_until(lambda: kept_jobs(folder) == ("serve",))
    assert holds_each_page_once(folder, web)
    assert status_at(port, "/api/search?q=a", Via="1.1 proxy") == 401


def test_public_search_is_not_remembered_so_a_later_login_closes_it(folder):
    port = free_port()
    folder.create()
    folder.settings_file.write_text(
        'private_search = true\n[sites."staff.test"]\nusername = "ann"\npassword = "secret"\n'
    )
    start(folder, "--port", port, "--public-search")
    assert status_at(port, "/", Via="1.1 proxy") == 200
    assert "private_search" not in folder.settings_file.read_text()


@pytest.mark.parametrize("flags", [("--port", "0"), ("--host", "192.0.2.1")])
def test_an_address_that_cannot_be_served_leaves_the_running_server_alone(folder, flags):
    start(folder, "--serve", "--port", free_port())
    supervisor = supervisor_pid(folder)
    assert flags[1] in start(folder, *flags, expect=2).stderr
    assert supervisor_pid(folder) == supervisor


def test_a_port_in_use_is_refused_before_anything_starts(folder, crontab):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"127.0.0.1:{port}" in start(folder, "--serve", "--port", port, expect=2).stderr
    assert not crontab.exists()
