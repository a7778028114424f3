"""A bounded memo for what is worked out from a word or a page. Queries and results share most of theirs."""

from collections import deque
from collections.abc import Hashable
from typing import TypeVar

_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")

_MAX_ENTRIES = 32_768  # a few megabytes for each language
_MAX_CHARS = 80  # a longer text was pasted, and will not come again


class Memo(dict[_Key, _Value]):
    """The oldest entry makes room for a new one.

    Unlike `lru_cache` on a method it makes no cycle, so a replaced index is unmapped at once.
    """

    def __init__(self, max_entries: int = _MAX_ENTRIES, max_chars: int = _MAX_CHARS) -> None:
        self._max_entries, self._max_chars, self._keys = max_entries, max_chars, deque[_Key]()

    def keep(self, key: _Key, value: _Value, chars: int) -> _Value:
        """Returns `value`. `chars` is the length of the text that it came from."""
        if chars <= self._max_chars:
            self[key] = value
            self._keys.append(key)
            if len(self._keys) > self._max_entries:
                self.pop(self._keys.popleft(), None)
        return value
