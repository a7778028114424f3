"""A page as rows of the SQL tables. Worker processes make them."""

import json
from typing import Any, NamedTuple

import numpy as np

from checkpoint import fingerprint
from checkpoint.parsed.page import ParsedPage
from indexer import Analyzer
from indexer.analysis.analyzer import NO_LANGUAGE
from indexer.document import kind_of
from indexer.sources.database import MAX_SITE_CHARS, MAX_WORD_CHARS
from parser import MediaKind, host_of
from seine.exports.words import numbered_words

# Folds case and keeps accents, whatever the index's language.
_ANALYZER = Analyzer(NO_LANGUAGE)


class PageRows(NamedTuple):
    """Each row lacks the page's id, which is its first column."""

    page: dict[str, Any]
    words: str  # a JSON object of word: occurrences, which passes between processes far faster than its rows
    links: list[tuple[int, int, str, str, bool]]
    labels: dict[str, Any] | None

    @property
    def size(self) -> int:
        """How many rows the page has beside its own."""
        return self.words.count(",") + len(self.links)


def rows_of(parsed: ParsedPage) -> PageRows:
    page, content = parsed.page, parsed.content
    words, numbers = numbered_words(parsed.title, parsed.text, _ANALYZER)
    pairs = zip(words, np.bincount(numbers).tolist(), strict=True)
    counts = {word: occurrences for word, occurrences in pairs if 0 < len(word) <= MAX_WORD_CHARS}
    kind = kind_of(page.content_type, page.url, page.body)
    outline = {
        "headings": content.headings,
        "canonical": content.canonical,
        "chrome": content.landmarks if kind == MediaKind.HTML.value else None,
        "blocks": content.blocks,
        "main": content.declared_main,
        "kind": kind,
        "language": content.language,
        "published": content.published and content.published.isoformat(),
    }
    row = parsed.row()
    row |= {
        "fingerprint": fingerprint(page.url),
        "site": host_of(page.url)[:MAX_SITE_CHARS],
        "fetched_at": row.pop("time").replace(tzinfo=None, microsecond=0),
        "word_count": len(numbers),
        "outline": json.dumps(outline),
    }
    restrictions = parsed.restrictions.as_json()
    labels = {
        "labels_key": page.labels.key,
        "private": page.labels.private,
        "content_signals": parsed.content_signals,
        "restrictions": json.dumps(restrictions),
    }
    return PageRows(
        row,
        json.dumps({word: counts[word] for word in sorted(counts)}, ensure_ascii=False),
        [(ordinal, fingerprint(link.url), *link) for ordinal, link in enumerate(parsed.links)],
        labels if page.labels.key or restrictions else None,
    )
