"""A bounded memo for what is worked out from a word. Queries and results share most of their words."""

from collections.abc import Hashable
from typing import TypeVar

_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")

_MAX_ENTRIES = 32_768  # a few megabytes for each language
_MAX_CHARS = 80  # a longer text was pasted, and will not come again


class Memo(dict[_Key, _Value]):
    """Unlike `lru_cache` on a method it makes no cycle, so a replaced index is unmapped at once."""

    def keep(self, key: _Key, value: _Value, chars: int) -> _Value:
        """Returns `value`. `chars` is the length of the text that it came from."""
        if chars <= _MAX_CHARS:
            if len(self) >= _MAX_ENTRIES:
                self.clear()
            self[key] = value
        return value
