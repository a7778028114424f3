"""Dictionary-coded facts of a chunk's documents: kind of file, language, date, and excluded parts.

A fact that no document has takes no sections, so the chunks of format 1 read as having none.
"""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from indexer.codec.compressed_strings import Strings, pack_strings
from indexer.codec.container import SectionFile
from indexer.kernels.arrays import Array, Flags, Int32s, array_of, joined
from parser import MediaKind

NO_DATE = 0  # below the ordinal of any day


class Categories(NamedTuple):
    """A name for each document: the distinct ones, and each document's by number."""

    names: list[str]
    numbers: Int32s

    @classmethod
    def united(cls, parts: Sequence["Categories"]) -> "Categories":
        """Those of several chunks end to end, with the names sorted."""
        names = sorted({name for part in parts for name in part.names})
        places = {name: number for number, name in enumerate(names)}
        columns = (array_of([places[name] for name in part.names], np.int32)[part.numbers] for part in parts)
        return cls(names, joined(columns, np.int32))

    def of(self, doc: int) -> str:
        return self.names[self.numbers.item(doc)]


def _pack_categories(name: str, column: Sequence[str]) -> dict[str, Array]:
    if not any(column):
        return {}
    numbers = {each: number for number, each in enumerate(dict.fromkeys(column))}
    return {
        **pack_strings(f"{name}_names", list(numbers)),
        f"{name}s": array_of(list(map(numbers.__getitem__, column)), np.int32),
    }


def pack_facts(
    kinds: Sequence[str],
    languages: Sequence[str],
    published: Sequence[date | None],
    has_exclusions: Sequence[bool],
) -> dict[str, Array]:
    sections = _pack_categories("kind", kinds) | _pack_categories("language", languages)
    if any(published):
        sections["published"] = array_of([day.toordinal() if day else NO_DATE for day in published], np.int32)
    if any(has_exclusions):
        sections["has_exclusions"] = np.array(has_exclusions, np.bool_)
    return sections


def read_categories(sections: SectionFile, name: str) -> Categories:
    if f"{name}s" not in sections:
        return Categories([""], np.zeros(sections.notes["documents"], np.int32))
    return Categories(Strings(sections, f"{name}_names").all(), sections[f"{name}s"])


def read_kinds(sections: SectionFile) -> Categories:
    if sections.version == 1:  # it only tells HTML from the rest
        return Categories(["", MediaKind.HTML.value], (sections["chrome_counts"] >= 0).astype(np.int32))
    return read_categories(sections, "kind")


def read_published(sections: SectionFile) -> Int32s:
    """Each document's day as an ordinal, or NO_DATE."""
    if "published" not in sections:
        return np.full(sections.notes["documents"], NO_DATE, np.int32)
    return sections["published"]


def read_exclusions(sections: SectionFile) -> Flags:
    """Of which documents the owner keeps parts out of search."""
    if "has_exclusions" not in sections:
        return np.zeros(sections.notes["documents"], np.bool_)
    return sections["has_exclusions"]
