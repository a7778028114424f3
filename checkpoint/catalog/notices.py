"""Notice detection on a sample: whether pages that now read alike have lost the words that were their own.

A signature ignores numbers, so it is also shared by an honest site's tables, galleries and script shells.
"""

import re
from collections.abc import Sequence
from urllib.parse import unquote_plus

from checkpoint.catalog.place import Place
from checkpoint.errors import CheckpointError
from parser import ExtractOptions, MediaKind, ParseError, extract, media_kind_of

_TEXT_ONLY = ExtractOptions(links=False, facts=False, main_content=False)
_QUICK_TO_READ = (MediaKind.HTML, MediaKind.TEXT, MediaKind.MARKDOWN)
_WORD = re.compile(r"\w+")


def keep_their_words(pairs: Sequence[tuple[Place, Place]]) -> bool:
    """Whether most of some pages, each given as it was and as it is now, still say what they did."""
    texts = [(_words_at(earlier), _words_at(later)) for earlier, later in pairs]
    known = [earlier for earlier, _ in texts if earlier is not None]
    template = set.intersection(*known) if len(known) > 1 else set()
    kept = 0
    for earlier, later in texts:
        if earlier is not None and later is not None:
            own = earlier - template or earlier
            kept += 2 * len(own & later) > len(own) if own else not later
    return 2 * kept > len(pairs)


def _words_at(place: Place) -> set[str] | None:
    """Those of a page's text that are not in its URL, which a notice may echo. None if it cannot be read."""
    try:
        page = place.page()
        if page is None or media_kind_of(page.content_type, page.url, page.body) not in _QUICK_TO_READ:
            return None
        text = extract(page.body, page.content_type, page.url, _TEXT_ONLY).text
    except (CheckpointError, ParseError):
        return None
    return set(_WORD.findall(text.casefold())) - set(_WORD.findall(unquote_plus(page.url).casefold()))
