"""The link filter: which of a page's links go to the frontier, and which a scope rule cuts."""

from collections.abc import Container
from typing import Any

from checkpoint import UrlKind
from crawler.policy.scope import RejectReason, Scope, link_depth
from crawler.processing.seen_cache import SeenCache


class LinkFilter:
    """It reports each link once while it remembers it, so it must not outlive an unlogged visit."""

    def __init__(self, keeps_all_links: bool) -> None:
        """With a depth limit a shorter path may turn up later, and then all of a page's links are needed."""
        self._keeps_all_links = keeps_all_links
        self._recent = SeenCache()
        self._recent_sitemaps = SeenCache()  # apart, as a URL that is cut as a page may pass as a feed

    @property
    def reported(self) -> Container[str]:
        """The links to pages that `sort` would leave out."""
        return self._recent

    def forget(self, pages: list[str]) -> None:
        """Report these again."""
        self._recent.forget(pages)

    def sort(
        self, scope: Scope, depth: int, pages: list[str], sitemaps: list[str], redirected: bool = False
    ) -> dict[str, Any]:
        """Sort the links of a page at `depth` into the fields of its visit."""
        fields: dict[str, Any] = {}
        cuts = []
        for name, urls, kind in (("links", pages, UrlKind.PAGE), ("listings", sitemaps, UrlKind.LISTING)):
            if not urls:
                continue
            deeper, is_sitemap = link_depth(depth, redirected, kind), kind is UrlKind.LISTING
            admitted = fields[name] = []
            recent = self._recent_sitemaps if is_sitemap else self._recent
            for url in urls if self._keeps_all_links or redirected else recent.sift(urls):
                reason = scope.reject_reason(url, deeper, is_sitemap)
                if not reason or (reason is RejectReason.DEPTH and url in self._recent):
                    admitted.append(url)
                else:
                    cuts.append((url, reason))
            if self._keeps_all_links:
                self._recent.sift(admitted)
        return fields | {"cuts": cuts} if cuts else fields
