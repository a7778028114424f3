"""Site templates for a crawl that is still growing."""

import threading
from typing import TYPE_CHECKING

from seine.folder import Folder

if TYPE_CHECKING:
    from seine.exports.site_templates import SiteTemplates


class GrowingTemplates:
    """The lines that a site repeats, learnt on first use and again each time that the log has doubled."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._templates: SiteTemplates | None = None
        self._learnt_at = 0
        self._log_bytes: int | None = None

    def note_growth(self) -> None:
        self._log_bytes = None

    def lines_of(self, url: str) -> frozenset[str]:
        with self._lock:
            if self._log_bytes is None or self._templates is None:
                try:
                    self._learn_if_due()
                except FileNotFoundError:  # a segment was replaced just now
                    self._learn_if_due()
            assert self._templates
            return self._templates.lines_of(url)

    def _learn_if_due(self) -> None:
        from checkpoint import locate_pages
        from seine.exports.site_templates import SiteTemplates

        size = self._log_bytes = sum(path.stat().st_size for path in self._folder.pages.glob("*.log"))
        if self._templates is None or size >= 2 * self._learnt_at:
            templates = SiteTemplates(locate_pages([self._folder.pages]))
            templates.learn()
            self._templates, self._learnt_at = templates, size
