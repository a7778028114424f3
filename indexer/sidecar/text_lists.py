"""Posting lists of numbered texts, such as anchors and boilerplate, inverted a piece at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from indexer.analysis.analyzer import Analyzer
from indexer.chunk.inverter import invert_texts
from indexer.codec.container import SectionFile, SectionWriter
from indexer.codec.term_dictionary import TermDictionary
from indexer.kernels import scratch
from indexer.kernels.arrays import Int32s

PIECE_BYTES = 16_000_000  # inverting takes about ten times this in memory
_NUMBER_BYTES = 64  # what each number of a piece costs, with a text or without, as bytes of text

#: Its number, its UTF-8, and its `Analyzer.other_language`.
NumberedText = tuple[int, bytes, str]


class _Piece(NamedTuple):
    base: int
    texts: list[bytes]
    languages: list[str]


def _pieces(texts: Iterable[NumberedText]) -> Iterator[_Piece]:
    piece, size_bytes = None, 0
    for number, text, language in texts:
        if piece is None or size_bytes + (number - piece.base) * _NUMBER_BYTES > PIECE_BYTES:
            if piece:
                yield piece
            piece, size_bytes = _Piece(number, [], []), 0
        if skipped := number - piece.base - len(piece.texts):
            piece.texts.extend([b""] * skipped)
            piece.languages.extend([language] * skipped)
        piece.texts.append(text)
        piece.languages.append(language)
        size_bytes += len(text)
    if piece:
        yield piece


def write_lists(
    out: SectionWriter, name: str, texts: Iterable[NumberedText], size: int, analyzer: Analyzer
) -> Int32s:
    """Add the sections that `open_lists` reads. Returns the words in each of `size` texts.

    Their numbers ascend, and those of a language lie together.
    """
    bases, lengths = list[int](), scratch.zeros(size, np.int32)
    for base, some, languages in _pieces(texts):
        lists, lengths[base : base + len(some)] = invert_texts(
            some, analyzer, languages if any(languages) else ()
        )
        for key, array in lists.items():
            out.add(f"{name}.{len(bases)}.{key}", array, plain=True)
        bases.append(base)
    out.add(f"{name}.bases", np.array(bases, np.int64))
    return lengths


def open_lists(sidecar: SectionFile, name: str) -> TermDictionary:
    bases = sidecar[f"{name}.bases"].tolist()
    return TermDictionary((sidecar.under(f"{name}.{number}."), base) for number, base in enumerate(bases))
