"""What a page loads in Chromium, which may ask only for files and for loopback addresses."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

# Lazy images load only when they are looked at.
_SHOWN_IMAGES = """async () => {
    const images = [...document.images];
    images.forEach(image => image.loading = "eager");
    await Promise.allSettled([document.fonts.ready, ...images.map(image => image.decode())]);
    return images.filter(image => image.naturalWidth > 0).length;
}"""


@dataclass
class PageLoad:
    worked: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)
    images: int = 0  # that are shown


def _is_local(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "file" or parts.hostname == "127.0.0.1"


def load(browser: Any, url: str) -> PageLoad:
    """In a new profile, so that nothing comes from a cache."""
    seen = PageLoad()
    with browser.new_context(service_workers="block") as context:
        context.route(lambda each: not _is_local(each), lambda route: route.abort())
        page = context.new_page()
        page.on("response", lambda each: (seen.worked if each.status < 400 else seen.failed).add(each.url))
        page.on("requestfailed", lambda request: seen.failed.add(request.url))
        page.goto(url, wait_until="networkidle")  # "load" may come before a style's images
        seen.images = page.evaluate(_SHOWN_IMAGES)
        return PageLoad(set(seen.worked), set(seen.failed), seen.images)  # closing fails what is under way
