"""Surface forms: a chunk's unstemmed words, for prefixes, completion and spelling."""

from bisect import bisect_right
from collections.abc import Iterable

import numpy as np

from indexer.codec.compressed_strings import encode
from indexer.codec.container import SectionFile
from indexer.kernels.arrays import Array, Bytes, Int64s, offsets_of, rows_of
from indexer.kernels.jit import no_alloc

#: Parts a language's name from a term, which follows it, or from a surface form, which comes before it.
#: Those of the index's own language have no name, so an index of one language has none at all.
TAG = "\x1f"
_STRIDE = 256


@no_alloc
def _skip(data: Bytes, needle: bytes, start: int) -> int:
    """Where the needle next is, or else a place near the end. Twice as fast as `bytes.find`."""
    middle, last = len(needle) // 2, len(needle) - 1
    while start + _STRIDE + last <= len(data):
        firsts, middles, lasts, found = data[start:], data[start + middle :], data[start + last :], False
        for at in range(_STRIDE):  # no branch, so it is vectorised
            found |= (firsts[at] == needle[0]) & (middles[at] == needle[middle]) & (lasts[at] == needle[last])
        if found:
            for at in range(start, start + _STRIDE):
                same = 0
                while same <= last and data[at + same] == needle[same]:
                    same += 1
                if same > last:
                    return at
        start += _STRIDE
    return start


@no_alloc
def _first_line_from(data: bytes, breaks: Array, key: bytes) -> int:
    """Where `key` belongs among sorted lines, each of which lies between two breaks."""
    low, high = 0, len(breaks) - 1
    while low < high:
        middle = (low + high) >> 1
        start, same = int(np.int64(breaks[middle])) + 1, 0
        size = int(np.int64(breaks[middle + 1])) - start
        while same < min(size, len(key)) and data[start + same] == key[same]:
            same += 1
        if same < len(key) and (same == size or data[start + same] < key[same]):
            low = middle + 1
        else:
            high = middle
    return low


def _lines_holding(data: bytes, breaks: memoryview, needles: Iterable[str]) -> list[int]:
    found, text = set(), np.frombuffer(data, np.uint8)
    for needle in map(encode, needles):
        start = 0
        while (at := data.find(needle, _skip(text, needle, start))) >= 0:
            found.add(number := bisect_right(breaks, at) - 1)
            start = breaks[number + 1]
    return sorted(found)


class SurfaceForms:
    """Sorted words. `bits` says which spelling of its stem each is, and `pages` about how common.

    A word of another language than the index's ends in TAG and that language's name.
    """

    def __init__(self, sections: SectionFile) -> None:
        forms = sections["forms"]
        self._break_array = np.flatnonzero(forms == ord("\n")).astype(np.uint32)
        self._data, self._breaks = forms.tobytes(), self._break_array.data
        self.bits, self.pages = sections["form_bits"], sections["form_pages"]
        self._by_languages: dict[tuple[str, ...], tuple[Int64s, bytes, memoryview]] = {}

    def _word(self, number: int) -> bytes:
        return self._data[self._breaks[number] + 1 : self._breaks[number + 1]]

    def _place(self, key: bytes) -> int:
        return _first_line_from(self._data, self._break_array, key)

    def starting_with(self, prefix: str) -> slice:
        return slice(self._place(encode(prefix)), self._place(encode(prefix) + b"\xff"))

    def spelled(self, word: str) -> slice:
        """The word in every language."""
        first = end = self._place(key := encode(word))
        while end < len(self.bits) and self._word(end) < key + b" ":
            end += 1
        return slice(first, end)

    def holding(self, needles: Iterable[str], languages: tuple[str, ...]) -> list[int]:
        """The numbers of the words that have any of these inside; with `languages`, only theirs."""
        if not languages:
            return _lines_holding(self._data, self._breaks, needles)
        if languages not in self._by_languages:
            self._by_languages[languages] = self._only(languages)
        numbers, data, breaks = self._by_languages[languages]
        return list(map(numbers.item, _lines_holding(data, breaks, needles))) if len(numbers) else []

    def _only(self, languages: tuple[str, ...]) -> tuple[Int64s, bytes, memoryview]:
        """The words of these languages by themselves and without their tags, since they are often few."""
        text, breaks = np.frombuffer(self._data, np.uint8), self._break_array.astype(np.int64)
        tags, found = np.flatnonzero(text == ord(TAG)), []
        for language in languages:
            found.append(tags)
            for offset, byte in enumerate(encode(language) + b"\n", 1):
                found[-1] = found[-1][text[found[-1] + offset] == byte]
        ends = np.sort(np.concatenate(found))
        numbers = np.searchsorted(breaks, ends) - 1
        sizes = ends - breaks[numbers]
        return numbers, text[rows_of(breaks[numbers], sizes)].tobytes() + b"\n", offsets_of(sizes).data

    def words(self, span: slice | list[int]) -> list[str]:
        if not isinstance(span, slice):
            return [self._word(number).decode() for number in span]
        return self._data[self._breaks[span.start] : self._breaks[span.stop]].decode().split("\n")[1:]
