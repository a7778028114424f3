"""Worker settings: the crawl's shared rules, and one instance's own configuration."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from frontier.backlog import QUEUE_BYTES
from parser import without_www

#: With `--scope web` no site gets more pages than this unless the operator says so.
WEB_SITE_BUDGET = 10_000

_PER_ADDRESS = 10.0  # requests a second, at a delay of a second or more


@dataclass(frozen=True)
class CrawlRules:
    """The settings that all instances of a crawl share. They travel in the control log."""

    scope: str = "host"
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    max_depth: int | None = None
    max_pages: int | None = None
    max_pages_per_host: int | None = None
    assets: bool = False
    check_links: bool = False
    keep_json: bool = False
    no_keep: tuple[str, ...] = ()
    hooks: str = ""  # the digest of the file, which is all that is ever shared of it

    @property
    def scans_pages(self) -> bool:
        return self.assets or self.check_links

    @property
    def on_links(self) -> "CrawlRules":
        """Without those that have no say in which of a page's links and assets are queued."""
        return replace(self, max_pages=None, max_pages_per_host=None, keep_json=False)

    def ends_at(self, pages: int) -> bool:
        """Whether the page limit ends the crawl. Assets and checks go on past it."""
        return self.max_pages is not None and pages >= self.max_pages and not self.scans_pages

    @property
    def site_budget(self) -> int | None:
        return self.max_pages_per_host or (WEB_SITE_BUDGET if self.scope == "web" else None)


@dataclass(frozen=True)
class HookFile:
    """A file of hooks that this machine's user named, as it was when the crawl started."""

    path: Path
    source: bytes = field(repr=False)
    digest: str
    imports_beside: bool  # it may import its neighbours, since it lies outside the crawl folder
    hooks: frozenset[str] = frozenset()  # those that it defines


@dataclass(frozen=True, repr=False)
class FormLogin:
    """How to log in through a site's form. It holds secrets, so it has no repr."""

    url: str
    origins: frozenset[str]  # that may get the password: one host, by the schemes that its table covers
    username: str
    password: str
    username_field: str = ""
    password_field: str = ""
    fields: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class OriginSettings:
    """How to talk to one origin. It may hold secrets, so it has no repr."""

    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    # The unexpired cookies of its file, if it has one: path + "/", name, value.
    cookies_txt: tuple[tuple[str, str, str], ...] | None = field(default=None, repr=False)
    ca_file: Path | None = None
    proxy: str | None = field(default=None, repr=False)
    delay_s: float | None = None
    per_host: int | None = None
    form: FormLogin | None = field(default=None, repr=False)
    has_login: bool = False  # its pages are then private
    render: str | None = None
    render_posts: bool = False  # its pages' scripts may POST with the login


@dataclass(frozen=True)
class CrawlSettings:
    """The settings of one instance."""

    pages: Path
    run: Path
    redis_url: str = field(repr=False)
    name: str
    user_agent: str
    delay_s: float
    per_host: int
    timeout_s: float
    max_page_bytes: int
    allow_private: tuple[str, ...] = ()
    proxy: str | None = field(default=None, repr=False)
    sites: Mapping[str, OriginSettings] = field(default_factory=dict)  # by origin: "https://host"
    per_address: float | None = None  # requests a second, if the operator named a number
    unattended: bool = False  # nobody would start it again, so even a first crawl waits for the network
    render: str = "never"  # or "auto" or "always"
    hooks: HookFile | None = None
    queue_bytes: int = QUEUE_BYTES  # of Redis, for the whole crawl's queued URLs
    has_spare_core: bool = False  # for each worker

    def address_gap_s(self, site_delay_s: float) -> float:
        """How much of its address's time a request takes. By default a shorter delay shortens that too."""
        if self.per_address:
            return 1 / self.per_address
        return min(1.0, self.delay_s, site_delay_s) / _PER_ADDRESS

    def table_of(self, host: str) -> OriginSettings | None:
        """The host's table, or else that of its name with or without `www.`, for all but credentials."""
        names = host, without_www(host), f"www.{host}"
        origins = (f"{scheme}://{name}" for name in names for scheme in ("https", "http"))
        return next((self.sites[origin] for origin in origins if origin in self.sites), None)
