"""Dictionary-coded restrictions of a chunk's documents. A chunk in which none has any lacks the sections."""

import json
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from indexer.codec.compressed_strings import Strings, pack_strings
from indexer.codec.container import SectionFile
from indexer.kernels.arrays import Array, Flags, array_of
from parser import UNRESTRICTED, Restrictions

_FRAME = 1024  # they are read one at a time


def pack_restrictions(column: Sequence[Restrictions]) -> dict[str, Array]:
    if column.count(UNRESTRICTED) == len(column):
        return {}
    numbers = {each: number for number, each in enumerate(dict.fromkeys(column))}
    expiries = [np.inf if each.unavailable_after is None else each.unavailable_after for each in numbers]
    return {
        **pack_strings("restrictions", [json.dumps(each.as_json()) for each in numbers], _FRAME),
        "restriction_of": array_of([numbers[each] for each in column], np.int32),
        "expiries": array_of(expiries, np.float64),
    }


class RestrictionTable:
    def __init__(self, sections: SectionFile) -> None:
        self._sections = sections
        self.is_empty = "restriction_of" not in sections

    @cached_property
    def _table(self) -> tuple[Strings, Array]:
        return Strings(self._sections, "restrictions"), self._sections["restriction_of"]

    def __getitem__(self, doc: int) -> Restrictions:
        if self.is_empty:
            return UNRESTRICTED
        distinct, numbers = self._table
        return Restrictions.from_json(json.loads(distinct[numbers.item(doc)]))

    def where(self, test: Callable[[Restrictions], bool]) -> Flags:
        """Which documents' restrictions pass a test. Only for a table that is not empty."""
        distinct, numbers = self._table
        passing = [test(Restrictions.from_json(json.loads(each))) for each in distinct.all()]
        return np.array(passing, np.bool_).take(numbers)

    def expiries(self) -> Array:
        """Each document's `unavailable_after`, or infinity. Only for a table that is not empty."""
        return self._sections["expiries"].take(self._sections["restriction_of"])
