"""Template detection: the lines that nearly all pages of a site have."""

from collections import Counter
from collections.abc import Iterable

#: Enough pages to tell nine in ten from eight in ten, most of the time.
SAMPLE_PAGES = 40
MIN_SAMPLE_PAGES = 4
# A template is on every page but the odd one. "In stock" or "Contains nuts" is on many, and not on the rest.
_MIN_SHARE = 0.9


def site_lines(texts: Iterable[str]) -> frozenset[str]:
    """For `ExtractOptions`, from the texts of a sample of the site's HTML pages. Copies count once."""
    pages = {frozenset(text.split("\n")) for text in texts if text}
    if len(pages) < MIN_SAMPLE_PAGES:
        return frozenset()
    counts = Counter(line for lines in pages for line in lines)
    return frozenset(line for line, count in counts.items() if count >= _MIN_SHARE * len(pages))
