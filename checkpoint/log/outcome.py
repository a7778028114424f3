"""Visit outcomes, and the groups that decide a page's fate."""

from enum import StrEnum

#: How many redirects in a row are followed, by the crawler and by every reader of its log.
MAX_REDIRECTS = 10


class Outcome(StrEnum):
    PAGE = "page"
    UNCHANGED = "unchanged"
    MOVED = "moved"
    REDIRECT = "redirect"
    GONE = "gone"
    SOFT_404 = "soft-404"
    NOINDEX = "noindex"
    DISALLOWED = "disallowed"
    EXCLUDED = "excluded"
    NOT_FOLLOWED = "not-followed"
    NOT_KEPT = "not-kept"
    HOOK_ERROR = "hook-error"
    ACTION = "action"
    SUSPENDED = "suspended"
    UNSUPPORTED = "unsupported"
    LISTING = "listing"
    ROBOTS_FILE = "robots-file"
    NO_SITEMAP = "no-sitemap"
    TOO_LARGE = "too-large"
    UNREADABLE = "unreadable"
    REDIRECT_LOOP = "redirect-loop"
    CLIENT_ERROR = "client-error"
    LOGIN = "login"
    BOT_CHECK = "bot-check"
    SERVER_ERROR = "server-error"
    NETWORK_ERROR = "network-error"
    TIMEOUT = "timeout"
    UNRENDERED = "unrendered"
    SUPERSEDED = "superseded"
    ASSET = "asset"
    REACHABLE = "reachable"
    SCANNED = "scanned"

    @property
    def meaning(self) -> str:
        return _MEANINGS[self]


_MEANINGS = {
    Outcome.PAGE: "stored",
    Outcome.UNCHANGED: "the same as the stored page",
    Outcome.MOVED: "redirects for good",
    Outcome.REDIRECT: "redirects for now",
    Outcome.GONE: "not found (404 or 410)",
    Outcome.SOFT_404: "the same as the site's answer to a URL that does not exist",
    Outcome.NOINDEX: "asks not to be indexed",
    Outcome.DISALLOWED: "forbidden by robots.txt",
    Outcome.EXCLUDED: "no longer in scope",
    Outcome.NOT_FOLLOWED: "not requested, as the hook follow() said no",
    Outcome.NOT_KEPT: "its links were followed, but --no-keep or the hook keep() left the page out",
    Outcome.HOOK_ERROR: "a hook failed on it; the same command tries it again",
    Outcome.ACTION: "not requested, as it would log out or change something",
    Outcome.UNSUPPORTED: "not a page or document",
    Outcome.SUSPENDED: "not requested, as URLs of its shape have stopped bringing anything new",
    Outcome.LISTING: "sitemap or feed",
    Outcome.ROBOTS_FILE: "robots.txt",
    Outcome.NO_SITEMAP: "no sitemap at the usual place, which is no error",
    Outcome.TOO_LARGE: "over the size limit",
    Outcome.UNREADABLE: "could not be parsed",
    Outcome.REDIRECT_LOOP: f"redirects in a loop, or more than {MAX_REDIRECTS} times",
    Outcome.CLIENT_ERROR: "refused by the server (4xx)",
    Outcome.LOGIN: "needs a login, or is forbidden",
    Outcome.BOT_CHECK: "a bot check in place of the page; ask the site's owner to let seinebot in",
    Outcome.SERVER_ERROR: "server error (5xx or 429)",
    Outcome.NETWORK_ERROR: "connection failed",
    Outcome.TIMEOUT: "took too long",
    Outcome.UNRENDERED: "has nothing to read until a browser has run its scripts",
    Outcome.SUPERSEDED: "an old visit, kept for its links",
    Outcome.ASSET: "stored as a file that a page needs",
    Outcome.REACHABLE: "checked, and it answers",
    Outcome.SCANNED: "read for its assets and the links to check",
}

#: The URL holds a page.
HAS_PAGE = frozenset({Outcome.PAGE, Outcome.UNCHANGED})

#: Pages that are read for their links, and not stored.
UNSTORED = (Outcome.NOINDEX, Outcome.NOT_KEPT)

#: These say what the URL is now, so they replace what an earlier visit found. No other outcome costs a page.
CONCLUSIVE = HAS_PAGE | {
    Outcome.MOVED,
    Outcome.GONE,
    Outcome.SOFT_404,
    Outcome.NOINDEX,
    Outcome.DISALLOWED,
    Outcome.EXCLUDED,
    Outcome.NOT_FOLLOWED,
    Outcome.NOT_KEPT,
    Outcome.UNSUPPORTED,
    Outcome.LISTING,
}

#: The site did not give us the page, for a reason that may pass.
FAILURES = frozenset(
    {Outcome.LOGIN, Outcome.BOT_CHECK, Outcome.SERVER_ERROR, Outcome.NETWORK_ERROR, Outcome.TIMEOUT}
)
