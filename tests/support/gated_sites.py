"""Simulated sites that need cookies or a login, and a worker that crawls them."""

import os
from itertools import count
from urllib.parse import parse_qsl

from crawler.access.lost_logins import LostLogins
from tests.support.simulation import Answer, ModelFrontier, SimulatedWorker, simulate, state_with
from tests.support.sites import PROBE, links

ORIGIN = "http://a.test"
PATHS = [f"/p{number}" for number in range(12)]
FORM = """<meta charset=utf-8><title>Sign in</title><form action="/search"><input name=q></form>
<form method=post><input type=hidden name=token value="{token}"><input name=who>
<input type=password name=word><button name=go value=1>Sign in</button></form>"""


def away(to, cookie=None, status=302):
    return Answer(status=status, headers={"Location": to} | ({"Set-Cookie": cookie} if cookie else {}))


def setting(cookie, body="<p>page</p>"):
    return Answer(body, headers={"Set-Cookie": cookie})


class Run:
    """A crawl of `site(path, cookies, form)`. The worker is killed at each of `kills_at_s`."""

    def __init__(self, folder, site, seed="/", kills_at_s=(), access=None, **options):
        self.folder, self._site = folder, site
        self.asked, self.records, self.exchanges = [], [], []
        options["sites"] = (
            dict.fromkeys(access.form.origins if access.form else [ORIGIN], access) if access else {}
        )
        simulate(lambda clock: self._crawl(state_with([ORIGIN + seed]), clock, kills_at_s, options))

    async def _crawl(self, state, clock, kills_at_s, options):
        self.frontier, self.outcomes = ModelFrontier(state, clock), {}
        for until_s in (*kills_at_s, 5000):
            self._worker = worker = SimulatedWorker(
                self.folder, state, self._answer, clock, frontier=self.frontier, **options
            )
            await worker.run(until_s)
            await worker.scheduler.stop(0)
            heartbeat = worker.scheduler._heartbeat  # other tests count descriptors
            heartbeat._time.release()
            heartbeat._parsing.release()
            heartbeat._map.close()
            os.close(heartbeat._descriptor)
            self.frontier.take_back_leases()
            self.records += worker.records
            self.exchanges += worker.web.exchanges
            self.outcomes |= {url.removeprefix(ORIGIN): each for url, each in worker.outcomes.items()}
        assert clock.now() < 5000

    def _answer(self, url, now):
        web, path = self._worker.web, url.removeprefix(ORIGIN)
        cookies = dict(pair.split("=", 1) for pair in web.cookies[url].split("; ") if pair)
        web.answers_guesses = getattr(self._site, "answers_guesses", False)
        if path == "/robots.txt":
            return Answer(getattr(self._site, "robots", ""))
        if path == "/sitemap.xml":
            return None
        self.asked += [] if PROBE in path else [path]
        return self._site(path, cookies, web.request.post and dict(parse_qsl(web.request.post.body.decode())))

    @property
    def pages(self):
        return {path for path, outcome in self.outcomes.items() if outcome == "page"}

    @property
    def lost(self):
        return LostLogins(self.folder).reasons().get("a.test")


class Members:
    """A login lasts for `lasts` pages. Strangers get `wall(path)`, but for the `public` paths."""

    def __init__(self, wall=None, lasts=10**6, public=(), login="/login", menu="/logout", routes=None):
        self.wall = wall or (lambda path: away(f"{login}?next={path}"))
        self.lasts, self.public, self.login, self.routes = lasts, public, login, routes or {}
        self.menu = links(menu) if menu else ""
        self.posts, self.left, self.shown, self._numbers = [], {"given": lasts}, set(), count()

    def __call__(self, path, cookies, form):
        if PROBE in path:
            return None
        if form:
            self.posts.append(form)
            if form == {"token": cookies.get("csrf"), "who": "ada", "word": "s&cret é", "go": "1"}:
                self.left[sid := f"sid{next(self._numbers)}"] = self.lasts
                return away("/", f"sid={sid}; Path=/")
            return self.refusal()
        if path.partition("?")[0] == self.login:
            return self.form()
        if is_member := self.left.get(cookies.get("sid"), 0) > 0:
            self.left[cookies["sid"]] -= 1
        elif path not in self.public:
            return self.wall(path)
        if is_member:
            self.shown.add(path)
        body = f"<p>{path}</p>" + (links(*self.routes, *PATHS) if path == "/" else "")
        return self.routes.get(path) or Answer(body + (self.menu if is_member else links(self.login)))

    def form(self):
        token = f"t{next(self._numbers)}"
        return setting(f"csrf={token}; Path=/", FORM.format(token=token))

    refusal = form
