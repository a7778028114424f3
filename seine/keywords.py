"""Crawl settings as typed keywords, for editors and type checkers."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

PathName = str | os.PathLike[str]
#: Lifts a setting that the folder remembers. `None` leaves it as it is.
Lifted = Literal["none"]


class SecretKeywords(TypedDict, total=False):
    env: str
    file: PathName


class SiteKeywords(TypedDict, total=False):
    """docs/sites.md explains them."""

    headers: Mapping[str, str | SecretKeywords]
    username: str | SecretKeywords
    password: str | SecretKeywords
    login_url: str
    username_field: str
    password_field: str
    login_fields: Mapping[str, str | SecretKeywords]
    cookies: PathName
    ca_file: PathName
    proxy: str | SecretKeywords
    delay: float
    per_host: int
    render: Literal["auto", "always", "never"]
    render_posts: bool


class CrawlKeywords(TypedDict, total=False):
    """docs/reference.md explains them. A test keeps them equal to the settings."""

    seeds: PathName | None
    workers: int | None
    delay: float | Lifted | None
    per_host: int | None
    per_address: float | Lifted | None
    scope: Literal["path", "host", "domain", "web"] | None
    include: Sequence[str] | None
    exclude: Sequence[str] | None
    no_keep: Sequence[str] | None
    keep_json: bool | None
    hooks: PathName | None
    max_pages: int | Lifted | None
    max_pages_per_host: int | Lifted | None
    max_depth: int | Lifted | None
    render: Literal["auto", "always", "never"] | Lifted | None
    assets: bool | None
    check_links: bool | None
    contact: str | None
    allow_private: Sequence[str] | None
    proxy: str | None
    timeout: float | None
    max_page_mb: float | None
    max_interval: float | None
    redis_memory_mb: int | None
    queue_memory_mb: float | None
    redis: str | None
    name: str | None
    store: str | None
    instance_file: PathName | None
    sites: Mapping[str, SiteKeywords] | None
