"""Surface forms: a chunk's unstemmed words, for prefixes, completion and spelling."""

from bisect import bisect_left

import numpy as np

from indexer.codec.compressed_strings import encode
from indexer.codec.container import SectionFile


class SurfaceForms:
    """Sorted words. `bits` says which spelling of its stem each is, and `pages` about how common."""

    def __init__(self, sections: SectionFile) -> None:
        forms = sections["forms"]
        self._data, self._breaks = forms.tobytes(), np.flatnonzero(forms == ord("\n")).astype(np.uint32).data
        self.bits, self.pages = sections["form_bits"], sections["form_pages"]

    def _word(self, number: int) -> bytes:
        return self._data[self._breaks[number] + 1 : self._breaks[number + 1]]

    def _place(self, key: bytes) -> int:
        return bisect_left(range(len(self.bits)), key, key=self._word)

    def starting_with(self, prefix: str) -> slice:
        return slice(self._place(encode(prefix)), self._place(encode(prefix) + b"\xff"))

    def between(self, first: str, last: str) -> slice:
        return slice(self._place(encode(first)), self._place(encode(last) + b"\0"))

    def words(self, span: slice) -> list[str]:
        return self._data[self._breaks[span.start] : self._breaks[span.stop]].decode().split("\n")[1:]
