"""The readers' token, sessions, and private search that is remembered."""

import shutil
import subprocess
from urllib.parse import urlencode

import pytest
import trustme

from benchmarks.timing import background, free_port
from seine.folder import Folder
from seine.settings import load_settings
from seine.web.auth import credentials
from seine.web.auth.access import Need
from seine.web.auth.credentials import Credentials, Role
from seine.web.routes import API, PAGES
from tests.support.commands import SEINE, clean_environment, wait_until
from tests.support.programs import require_program
from tests.support.servers import Server

REMOTE = {"Host": "search.example.org", "X-Forwarded-For": "203.0.113.9"}
NGINX = """
daemon off; pid nginx.pid; error_log stderr crit; master_process off;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate site.pem; ssl_certificate_key site.pem;
        location /search/ {{
            proxy_pass {upstream}/;
            proxy_set_header Host $http_host;
            proxy_set_header X-Forwarded-For $remote_addr;
        }}
    }}
}}
"""


@pytest.fixture(scope="module")
def private(chunks, tmp_path_factory):
    home = tmp_path_factory.mktemp("private")
    shutil.copytree(chunks, home / "chunks")
    server = Server("--dir", home, "--private-search").ready()
    yield server
    server.stop()


def session_of(server, token):
    answer = server.request("POST", "/sign-in", urlencode({"token": token}), REMOTE)
    return REMOTE | {"Cookie": answer.headers["Set-Cookie"].partition(";")[0]}


def test_the_readers_token_searches_and_does_nothing_else(private):
    as_bearer = REMOTE | {"Authorization": f"Bearer {private.reader_token}"}
    for headers in (as_bearer, session_of(private, private.reader_token)):
        assert len(private.get("/s?word=river", headers).json) == 3
        for route in (*API, *PAGES):
            if route.need is Need.OPERATE:
                assert private.request(route.method, route.path, headers=headers).status == 403, route.path
    assert private.get("/s?word=river", REMOTE).status == 401


def test_a_link_from_another_site_opens_a_search_over_plain_http_too(private):
    elsewhere = session_of(private, private.token) | {"Referer": "http://wiki.example.org/"}
    link = elsewhere | {"Upgrade-Insecure-Requests": "1"}
    assert [private.get(path, link).status for path in ("/?q=river", "/dashboard")] == [200, 401]
    for headers in (elsewhere, link | {"Origin": "http://wiki.example.org"}):
        assert private.get("/?q=river", headers).status == 401


def test_signing_out_ends_that_session_alone(private):
    leaving, staying = session_of(private, private.token), session_of(private, private.token)
    assert private.get("/?q=river", leaving).headers["Cache-Control"] == "no-store"
    assert private.request("POST", "/sign-out", headers=leaving).status == 303
    assert [private.get("/api/status", each).status for each in (leaving, staying)] == [401, 200]


def test_sessions_outlive_a_restart_but_not_their_token_nor_their_limit(tmp_path, monkeypatch):
    def started():
        return Credentials.of(Folder(tmp_path), load_settings(Folder(tmp_path)), True, tmp_path / "scratch")

    cookies = [started().begin_session(role) for role in Role]
    assert list(map(started().role_of_session, cookies)) == list(Role)
    (tmp_path / "run" / "reader-token").unlink()
    assert list(map(started().role_of_session, cookies)) == [Role.OPERATOR, None]
    monkeypatch.setattr(credentials, "MAX_SESSIONS", 3)
    readers = [started().begin_session(Role.READER) for _ in range(9)]
    assert sum(started().role_of_session(cookie) is not None for cookie in readers) == 3
    assert started().role_of_session(cookies[0]) is Role.OPERATOR
    monkeypatch.setattr(credentials, "SESSION_S", -1)
    assert started().role_of_session(cookies[0]) is None


def test_one_token_cannot_be_both(tmp_path):
    variables = clean_environment() | {"SEINE_TOKEN": "correct-horse", "SEINE_READER_TOKEN": "correct-horse"}
    ended = subprocess.run(
        [*SEINE, "serve", "--port", "0"], env=variables, cwd=tmp_path, capture_output=True, text=True
    )
    assert ended.returncode == 2
    assert "reader_token is the same as token" in ended.stderr


@pytest.mark.parametrize(("first", "later"), [("--dir", "--chunks"), ("--chunks", "--dir")])
def test_private_search_is_remembered_however_the_index_is_named(serve, chunks, tmp_path, first, later):
    paths = {"--dir": tmp_path, "--chunks": shutil.copytree(chunks, tmp_path / "chunks")}

    def status(flag, *more):
        server = serve(flag, paths[flag], *more)
        try:
            return server.get("/", REMOTE).status
        finally:
            server.stop()

    assert [status(first, "--private-search"), status(later)] == [401, 401]
    assert [status(later, "--public-search"), status(first)] == [200, 200]


@pytest.mark.parametrize("flag", ["--dir", "--chunks"])
def test_one_folders_public_search_does_not_open_another(serve, chunks, tmp_path, flag):
    for name, value in (("open", "false"), ("closed", "true")):
        shutil.copytree(chunks, tmp_path / name / "chunks")
        (tmp_path / name / "seine.toml").write_text(f"private_search = {value}\n")
    closed = tmp_path / "closed" / ("chunks" if flag == "--chunks" else "")
    assert serve("--dir", tmp_path / "open", flag, closed).get("/", REMOTE).status == 401


def test_a_reader_signs_in_and_out_behind_a_tls_proxy(private, browser, tmp_path):
    from playwright.sync_api import expect

    trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "site.pem")
    port = free_port()
    (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, upstream=private.origin))
    nginx = [
        require_program("nginx", "/usr/sbin/nginx"),
        "-p",
        tmp_path,
        "-c",
        "nginx.conf",
        "-e",
        "/dev/null",
    ]
    with background(nginx), browser.new_context(ignore_https_errors=True) as context:
        wait_until((tmp_path / "nginx.pid").exists)
        page, root = context.new_page(), f"https://127.0.0.1:{port}/search/"
        page.goto(root + "?q=salmon")
        page.get_by_label("Token").fill(private.reader_token)
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_text("swims up the river")).to_be_visible()
        expect(page.get_by_role("link", name="Dashboard")).to_have_count(0)
        [cookie] = context.cookies()
        assert cookie["secure"] and cookie["httpOnly"]
        page.goto(root + "dashboard")
        expect(page.get_by_role("heading", name="needs the operator's token")).to_be_visible()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("heading", name="needs a token")).to_be_visible()
        for _ in range(2):
            page.go_back()
            expect(page.get_by_role("heading", name="needs a token")).to_be_visible()
        assert page.url == root + "?q=salmon"
        context.add_cookies([cookie])
        assert page.reload().status == 401
