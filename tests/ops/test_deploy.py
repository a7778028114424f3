"""What can be checked in deploy/ and the lock file without Docker or a running systemd."""

import configparser
import shlex
import subprocess
import tomllib

import pytest
import redis
import typer
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from benchmarks.timing import ROOT
from frontier import RedisConnection
from seine.cli.main import app
from seine.settings import Settings
from tests.support.commands import wait_until
from tests.support.programs import require_program

DEPLOY = ROOT / "deploy"
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())


def parse_as_seine(words):
    """Raises unless the command line is one that `seine` takes."""
    command = typer.main.get_command(app).commands[words[0]]
    return command.make_context(words[0], words[1:]).params


def test_the_compose_files_redis_needs_its_password_and_suits_a_crawl(tmp_path):
    require_program("redis-server")
    socket = tmp_path / "s"
    script = COMPOSE["services"]["redis"]["command"][2].replace("$$", "$")
    script = script.replace("/etc/redis/seine.conf", shlex.quote(str(DEPLOY / "redis.conf")))
    script = script.replace("--bind '*'", f"--port 0 --unixsocket {socket}")
    with subprocess.Popen(["sh", "-c", f"export REDISCLI_AUTH=hush\n{script}"], cwd=tmp_path) as server:
        try:
            wait_until(socket.exists)
            with pytest.raises(redis.AuthenticationError):
                redis.Redis.from_url(f"unix://{socket}").ping()
            with RedisConnection(f"unix://:hush@{socket}", "default") as store:
                store.check_server()
                settings = store.client.config_get("bind", "protected-mode", "appendonly")
            assert settings == {"bind": "127.0.0.1", "protected-mode": "yes", "appendonly": "yes"}
        finally:
            server.kill()


def test_the_compose_files_commands_and_variables_are_seines():
    services = [service for service in COMPOSE["services"].values() if "build" in service]
    assert [service["command"][0] for service in services] == ["crawl", "crawl", "serve"]
    for service in services:
        assert parse_as_seine(service["command"])
        for variable in service.get("environment", ()):
            assert variable.removeprefix("SEINE_").lower() in Settings.model_fields
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))


def test_the_image_is_built_from_all_that_the_wheel_needs_and_does_not_run_as_root():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = [
        *project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"],
        project["project"]["readme"],
    ]
    assert {f"!{name}" for name in needed} <= set((DEPLOY / "Dockerfile.dockerignore").read_text().split())
    users = [line for line in (DEPLOY / "Dockerfile").read_text().splitlines() if line.startswith("USER")]
    assert users == ["USER seine"]


def test_the_systemd_unit_runs_a_command_that_exists():
    unit = configparser.ConfigParser()
    unit.read(DEPLOY / "seine.service")
    assert parse_as_seine(shlex.split(unit["Service"]["ExecStart"])[1:])


def test_the_lock_file_pins_every_dependency_and_names_no_address():
    text = (ROOT / "requirements.lock").read_text()
    assert "://" not in text
    pins = [Requirement(line) for line in text.splitlines() if not line.startswith("#")]
    versions = {pin.name: str(pin.specifier).removeprefix("==") for pin in pins}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for line in (
        *project["dependencies"],
        *(x for extra in project["optional-dependencies"].values() for x in extra),
    ):
        wanted = Requirement(line)
        if wanted.name != "seine":
            version = versions.get(canonicalize_name(wanted.name))
            assert version and version in wanted.specifier, f"run scripts/lock.sh: {line} is not locked"
