import os
import shutil
import socket
import subprocess
import sys
from urllib.parse import urlencode

import pytest

from indexer import Document
from seine.web.auth.access import Need
from seine.web.routes import API, PAGES
from tests.support.commands import wait_until
from tests.support.in_memory import write_index

REMOTE = {"Host": "search.example.org", "X-Forwarded-For": "203.0.113.9"}
GUARDED = [
    "/crawl",
    "/api/pause",
    "/api/resume",
    "/api/status",
    "/api/why",
    "/api/sites",
    "/api/urls",
    "/api/urls.csv",
    *(f"/api/{order}" for order in ("refresh", "retry", "accept", "remove", "block", "unblock")),
    "/metrics",
    "/index.tar",
    "/dashboard",
]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def sign_in(server, token, headers=REMOTE, onward="./dashboard"):
    return server.request("POST", "/sign-in", urlencode({"token": token, "onward": onward}), headers)


def refused(server, headers):
    """The addresses that ask for the token."""
    routes = [(route.method, route.path.replace("{path:.+}", "x")) for route in (*API, *PAGES)]
    return [path for method, path in routes if server.request(method, path, headers=headers).status == 401]


def test_from_elsewhere_all_but_search_needs_the_token(library):
    assert refused(library, REMOTE) == GUARDED
    assert library.get("/api/status", REMOTE | bearer(library.token)).status == 200
    assert library.get("/api/status", REMOTE | bearer(library.token[:-1])).status == 401


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Host": "localhost:{port}"},
        {"Host": "[::1]:{port}"},
        {"Sec-Fetch-Site": "none"},
        {"Sec-Fetch-Site": "same-origin", "Origin": "http://127.0.0.1:{port}"},
        {"Referer": "http://127.0.0.1:{port}/dashboard"},
    ],
)
def test_local_tools_and_our_own_page_need_no_token(library, headers):
    headers = {name: value.format(port=library.port) for name, value in headers.items()}
    assert library.get("/api/status", headers).status == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.test"},
        {"Origin": "null"},
        {"Origin": "http://localhost:3000"},  # allowed by CORS, which grants no rights
        {"Origin": "https://other.test", "Sec-Fetch-Site": "same-origin"},
        {"Referer": "https://other.test/"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "localhost.other.test"},
        {"Host": "127.0.0.1.other.test"},
        {"Forwarded": "for=203.0.113.9"},
        {"X-Forwarded-For": "127.0.0.1"},
        {"x-forwarded-proto": "https"},
        {"X-Real-IP": "203.0.113.9"},
        {"Via": "1.1 proxy"},
    ],
    ids=str,
)
def test_other_pages_and_proxies_are_not_local(library, headers):
    assert library.get("/api/status", headers).status == 401
    assert library.post("/api/pause", headers=headers).status == 401
    assert library.get("/s?word=river", headers).status == 200


def test_a_proxy_that_shows_only_by_its_http_version_is_not_local(library):
    with socket.create_connection(("127.0.0.1", library.port)) as connection:
        connection.sendall(b"GET /api/status HTTP/1.0\r\nHost: 127.0.0.1:%d\r\n\r\n" % library.port)
        assert connection.makefile("rb").readline().split()[1] == b"401"


# It passes one connection on byte for byte, so that the request cannot give it away.
RELAY = """
import os, socket, sys
upstream, address, manner = int(sys.argv[1]), sys.argv[2], sys.argv[3]
listener = socket.create_server((address, 0))
print(listener.getsockname()[1], flush=True)
client, _ = listener.accept()
request = client.recv(9999)
if manner == "forking" and os.fork():
    sys.exit(os.wait()[1])
if manner == "forking":
    listener.close()
if manner == "other account":
    os.setuid(65534)
server = socket.socket()
server.connect(("127.0.0.1", upstream))
server.sendall(request)
client.sendall(server.recv(9999))
"""


@pytest.mark.parametrize(
    ("address", "manner", "status"),
    [
        ("0.0.0.0", "plain", 401),
        ("0.0.0.0", "forking", 401),
        ("127.0.0.1", "other account", 401),
        ("127.0.0.1", "plain", 200),
    ],
)
def test_a_proxy_that_shows_no_sign_is_known_by_its_process(library, address, manner, status):
    if manner == "other account" and os.geteuid():
        pytest.skip("only root can take another account")
    command = [sys.executable, "-c", RELAY, str(library.port), address, manner]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE) as relay,
        socket.create_connection(("127.0.0.1", int(relay.stdout.readline()))) as connection,
    ):
        connection.sendall(b"GET /api/status HTTP/1.1\r\nHost: 127.0.0.1:%d\r\n\r\n" % library.port)
        assert int(connection.makefile("rb").readline().split()[1]) == status


def test_a_local_tool_may_come_through_an_ipv6_socket(library):
    with socket.create_connection(("::ffff:127.0.0.1", library.port)) as connection:
        connection.sendall(b"GET /api/status HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert connection.makefile("rb").readline().split()[1] == b"200"


def test_a_page_that_rebinds_its_name_cannot_even_search(library):
    rebound = {"Host": f"other.test:{library.port}", "X-Forwarded-For": "203.0.113.9"}
    assert len(refused(library, rebound)) == sum(route.need is not Need.NOTHING for route in (*API, *PAGES))
    assert library.get("/s?word=river", rebound | bearer(library.token)).status == 200


def test_the_cookie_works_only_from_our_own_page(library):
    assert sign_in(library, "wrong").status == 403
    assert sign_in(library, library.token, REMOTE | {"Origin": "https://other.test"}).status == 403
    answer = sign_in(library, library.token, REMOTE | {"Origin": "https://search.example.org"})
    assert (answer.status, answer.headers["Location"]) == (303, "./dashboard")
    cookie, *attributes = answer.headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "Secure", "SameSite=Lax"} <= set(attributes)
    assert library.token not in cookie
    signed_in = REMOTE | {"Cookie": cookie}
    assert library.get("/api/status", signed_in | {"Origin": "https://search.example.org"}).status == 200
    assert library.post("/api/pause", headers=signed_in | {"Origin": "https://www.example.org"}).status == 401


@pytest.mark.parametrize("onward", ["https://other.test/", "//other.test/", ".//other.test", "./\r\nX: y"])
def test_signing_in_never_leads_to_another_site(library, onward):
    assert sign_in(library, library.token, onward=onward).headers["Location"] == "./"


def test_the_token_is_not_taken_from_an_address(library):
    assert library.get("/api/status", REMOTE, token=library.token).status == 401


def test_the_token_outlives_the_server_in_a_private_file(serve, tmp_path):
    first = serve("--dir", tmp_path / "data")
    first.stop()
    assert serve("--dir", tmp_path / "data").token == first.token
    assert (tmp_path / "data" / "run" / "token").stat().st_mode & 0o777 == 0o600


def test_settings_put_search_behind_the_token_even_here(serve, chunks, tmp_path):
    variables = {
        "SEINE_TOKEN": "correct-horse",
        "SEINE_TRUST_LOCAL": "no",
        "SEINE_CORS_ORIGINS": "https://App.test/",
    }
    server = serve("--chunks", shutil.copytree(chunks, tmp_path / "copy"), "--private-search", env=variables)
    assert set(refused(server, {})) >= {
        "/",
        "/s",
        "/search",
        "/api/search",
        "/api/suggest",
        "/api/instant",
        "/api/read",
        "/opensearch/suggestions",
        "/stored",
        "/documents/x",
        *GUARDED,
    }
    assert server.get("/healthz").status == 200
    answer = server.get("/s?word=river", bearer("correct-horse") | {"Origin": "https://app.test"})
    assert (len(answer.json), answer.headers["Access-Control-Allow-Origin"]) == (3, "https://app.test")
    assert "correct-horse" not in server.log
    development = server.get("/healthz", {"Origin": "http://localhost:3000"})
    assert "Access-Control-Allow-Origin" not in development.headers


def test_pages_from_behind_a_login_stay_behind_one(serve, tmp_path):
    def publish(word):
        write_index(tmp_path / "chunks", [[Document("https://staff.test/", "Rota", word)]])

    publish("open")
    running = serve("--dir", tmp_path).ready()
    assert running.get("/s?word=open", REMOTE).status == 200
    (tmp_path / "seine.toml").write_text('[sites."staff.test"]\nusername = "ann"\npassword = "secret"\n')
    publish("closed")
    wait_until(lambda: running.urls("closed"))
    for server in (running, serve("--chunks", tmp_path / "chunks")):
        assert server.get("/s?word=closed", REMOTE).status == 401
        assert "--public-search" in server.log
    assert serve("--dir", tmp_path, "--public-search").get("/", REMOTE).status == 200


@pytest.mark.parametrize(("flag", "chunks"), [("--dir", "chunks"), ("--chunks", ".")])
def test_so_do_those_of_a_crawl_that_is_only_a_source_of_the_index(serve, tmp_path, flag, chunks):
    staff, home = tmp_path / "staff", tmp_path / "home"
    staff.mkdir()
    (staff / "seine.toml").write_text('[sites."staff.test"]\nusername = "ann"\npassword = "secret"\n')
    write_index(home / chunks, [[Document("https://staff.test/", "Rota", "closed")]])
    (home / "seine.toml").write_text('sources = [{path = "../staff", crawl = true}]\n')
    assert serve(flag, home).ready().get("/s?word=closed", REMOTE).status == 401


def test_a_server_on_every_address_trusts_no_one(serve, chunks):
    server = serve("--chunks", chunks, "--host", "0.0.0.0")
    assert refused(server, {}) == GUARDED
    paths = server.get("/openapi.json").json["paths"]
    assert paths["/crawl"]["post"]["security"] == [{"token": []}]
