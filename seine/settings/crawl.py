"""The settings of a crawl."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from seine.settings.fields import AnyCase, Fields, FileSetting, OrNone, WordList

# Redis's Lua prints 14 digits of a number.
OptionalLimit = Annotated[Annotated[int, Field(ge=1, le=10**12)] | None, OrNone]
Seconds = Annotated[float, Field(ge=0, le=86_400)]
Concurrency = Annotated[int, Field(ge=1, le=256)]
RenderSetting = Annotated[Annotated[Literal["auto", "always", "never"], AnyCase] | None, OrNone]
OptionalText = Annotated[str | None, OrNone]


def _each_apart(items: tuple[str, ...]) -> tuple[str, ...]:
    """One flag may name several hosts."""
    return tuple(" ".join(items).replace(",", " ").split())


class Secret(Fields):
    """Where a secret is kept: `{env = "NAME"}` or `{file = "PATH"}`."""

    env: str | None = None
    file: FileSetting | None = None


class SiteFields(Fields):
    """A `[sites."https://host"]` table."""

    headers: dict[str, str | Secret] = Field(default_factory=dict)
    username: str | Secret | None = None
    password: str | Secret | None = None
    login_url: str | None = None
    username_field: str = ""
    password_field: str = ""
    login_fields: dict[str, str | Secret] = Field(default_factory=dict)
    cookies: FileSetting | None = None
    ca_file: FileSetting | None = None
    proxy: str | Secret | None = None
    delay: Seconds | None = None
    per_host: Concurrency | None = None
    render: RenderSetting = None
    render_posts: bool = False

    @property
    def has_login(self) -> bool:
        """Any header may be a credential, but for those that only choose among a page's versions."""
        headers = {name.lower() for name in self.headers} - {"accept", "accept-language"}
        return bool(self.username is not None or self.cookies or headers)


class CrawlFields(Fields):
    seeds: Annotated[FileSetting | None, OrNone] = None
    workers: Annotated[int, Field(ge=1, le=64)] = 1
    delay: Annotated[Seconds | None, OrNone] = None
    per_host: Concurrency = 1
    per_address: Annotated[Annotated[float, Field(ge=0.1, le=100_000)] | None, OrNone] = None
    scope: Annotated[Literal["path", "host", "domain", "web"], AnyCase] = "host"
    include: WordList = ()
    exclude: WordList = ()
    no_keep: WordList = ()
    keep_json: bool = False
    hooks: Annotated[FileSetting | None, OrNone] = None
    max_pages: OptionalLimit = None
    max_pages_per_host: OptionalLimit = None
    max_depth: Annotated[Annotated[int, Field(ge=0, le=10**12)] | None, OrNone] = None
    assets: bool = False
    check_links: bool = False
    render: RenderSetting = None
    contact: OptionalText = None
    allow_private: Annotated[WordList, AfterValidator(_each_apart)] = ()
    proxy: OptionalText = None
    timeout: Annotated[float, Field(gt=0, le=3600)] = 30.0
    max_page_mb: Annotated[float, Field(gt=0, le=1000)] = 64.0
    max_interval: Annotated[float, Field(gt=0, le=3650)] = 30.0
    redis: OptionalText = None
    redis_memory_mb: Annotated[int, Field(ge=4, le=10**7)] = 2000
    queue_memory_mb: Annotated[float, Field(ge=0, le=10**7)] = 32.0
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,64}$")] = "default"
    instance_file: Annotated[FileSetting | None, OrNone] = None
    sites: dict[str, SiteFields] = Field(default_factory=dict)
