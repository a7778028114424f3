"""The limit on wrong tokens: it holds on every way in, and leaves the operator a way."""

from urllib.parse import urlencode

from seine.folder import Folder
from seine.settings import load_settings
from seine.web.auth.credentials import Credentials
from seine.web.auth.token_limit import IN_ALL, PER_CLIENT, TokenLimit

CHOSEN = "correct-horse"


def test_wrong_tokens_hold_up_their_client_alone_and_only_for_short_tokens(serve, chunks, tmp_path):
    server = serve("--dir", tmp_path, "--chunks", chunks, env={"SEINE_TOKEN": CHOSEN})

    def via(address, **headers):
        return {"Host": "search.example.org", "X-Forwarded-For": address, **headers}

    def bearer(token, address):
        return server.get("/api/status", via(address, Authorization=f"Bearer {token}"))

    def form(token, address):
        return server.request("POST", "/sign-in", urlencode({"token": token}), via(address))

    cookie = form(CHOSEN, "2001:db8::1").headers["Set-Cookie"].partition(";")[0]
    for number in range(PER_CLIENT // 2):  # the client has many addresses, and claims others
        address = f"198.51.100.{number}, 2001:db8::{number}"
        assert [bearer(f"a{number}", address).status, form(f"b{number}", address).status] == [401, 403]
    for refused in (way(token, "2001:db8::1") for way in (bearer, form) for token in ("wrong", CHOSEN)):
        assert refused.status == 429
        assert 0 < int(refused.headers["Retry-After"]) <= 60
    assert bearer(CHOSEN, "203.0.113.9").status == 200
    assert server.get("/api/status", via("2001:db8::1", Cookie=cookie)).status == 200
    assert form(server.reader_token, "2001:db8::1").status == 303  # the server made it, so it is long

    for number in range(PER_CLIENT):
        bearer(f"c{number}", "")  # as through a proxy that names no client
    assert bearer(CHOSEN, "").status == 429
    assert server.get("/api/status", {"Authorization": f"Bearer {CHOSEN}"}).status == 200


def test_the_limit_holds_for_all_clients_together_counts_a_token_once_and_passes():
    now = 0.0
    limit = TokenLimit(lambda: now)
    for _ in range(IN_ALL):
        limit.note_wrong("0", "stale")
    for number in range(1, IN_ALL):
        assert not limit.wait_s("0")
        limit.note_wrong(str(number), "guess")
    now = 15.0
    assert limit.wait_s("new") == 45
    now = 60.0
    assert not limit.wait_s("new")


def test_the_cookies_name_is_the_folders_own_and_tells_nothing_of_the_token(tmp_path):
    def name(folder, token):
        folder = Folder(tmp_path / folder)
        return Credentials.of(folder, load_settings(folder, token=token), True, tmp_path).cookie_name

    assert name("one", CHOSEN) == name("one", "another-token") != name("two", CHOSEN)
