"""Notice detection on a sample: whether pages that now read alike have lost the words that were their own.

A signature ignores numbers, so it is also shared by an honest site's tables, galleries and script shells.
"""

from collections import Counter
from collections.abc import Sequence

from checkpoint.catalog.place import Place
from checkpoint.errors import CheckpointError
from parser import TEXT_KINDS, TEXT_ONLY, ParseError, extract, media_kind_of
from parser.echoes import echoes_of, words_in

_WORDS_OF_A_NOTICE = 3
_SHRINKAGE = 3  # an edit or a translation leaves a page more than a third as many words of its own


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


def give_way_to_one_text(pairs: Sequence[tuple[Place, Place]]) -> bool:
    """Whether most of them now share a new text, with little beside it: a teaser, or a request's id."""
    read = ((_words_at(earlier), _words_at(later)) for earlier, later in pairs)
    texts = [(earlier, later) for earlier, later in read if earlier is not None and later is not None]
    template, shared = _in_most([each[0] for each in texts]), _in_most([each[1] for each in texts])
    emptied = sum(
        len(later - shared) <= len(shared) and _SHRINKAGE * len(later - shared) < len(earlier - template)
        for earlier, later in texts
    )
    is_new = len(shared - template) >= _WORDS_OF_A_NOTICE
    return is_new and 2 * emptied > len(pairs) and not keep_their_words(pairs)


def _in_most(texts: Sequence[set[str]]) -> set[str]:
    counts = Counter(word for text in texts for word in text)
    return {word for word, count in counts.items() if 3 * count > 2 * len(texts)}


def _words_at(place: Place) -> set[str] | None:
    """Those of a page's text that are not in its URL, which a notice may echo. None if it cannot be read."""
    try:
        page = place.page()
        if page is None or media_kind_of(page.content_type, page.url, page.body) not in TEXT_KINDS:
            return None
        text = extract(page.body, page.content_type, page.url, TEXT_ONLY).text
    except (CheckpointError, ParseError):
        return None
    return words_in(text) - echoes_of(page.url)
