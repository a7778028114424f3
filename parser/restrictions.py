"""Restrictions on showing a page: its privacy, and its owner's wishes."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

Limit = TypeVar("Limit", int, float)

_EXPORTED_MATTER = re.compile(rb'---\r?\nurl: ".*\n(?:\w+: .*\n)*+---')
_WISH = re.compile(
    rb"^(private|noarchive|max_snippet|unavailable_after|no_ai_input): ([\w.+-]+)", re.MULTILINE
)


class Restrictions(NamedTuple):
    """Chunks and exports store these under the same names."""

    private: bool = False  # fetched with a login
    noarchive: bool = False
    max_snippet: int | None = None  # characters; `nosnippet` is 0
    unavailable_after: float | None = None  # Unix time
    nosnippet_ranges: tuple[tuple[int, int], ...] = ()  # [start, end) of `data-nosnippet` in the text
    no_ai_input: bool = False  # its site's robots.txt says `ai-input=no`

    @property
    def limits_previews(self) -> bool:
        return self.noarchive or self.max_snippet is not None or bool(self.nosnippet_ranges)

    def __or__(self, other: "Restrictions") -> "Restrictions":
        """The stricter of each."""
        if other is UNRESTRICTED:
            return self
        return Restrictions(
            self.private or other.private,
            self.noarchive or other.noarchive,
            _least(self.max_snippet, other.max_snippet),
            _least(self.unavailable_after, other.unavailable_after),
            self.nosnippet_ranges + other.nosnippet_ranges,
            self.no_ai_input or other.no_ai_input,
        )

    def as_json(self) -> dict[str, Any]:
        """Only those that apply."""
        return {
            name: value
            for name, value, default in zip(self._fields, self, UNRESTRICTED, strict=True)
            if value != default
        }

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Restrictions":
        """Other names are ignored, and null is as good as absent. Raises `ValueError`."""
        private, noarchive, max_snippet, unavailable_after, ranges, no_ai_input = map(fields.get, cls._fields)
        try:
            return cls(
                bool(private),
                bool(noarchive),
                None if max_snippet is None or int(max_snippet) < 0 else int(max_snippet),
                None if unavailable_after is None else float(unavailable_after),
                tuple((int(start), int(end)) for start, end in ranges or ()),
                bool(no_ai_input),
            )
        except (TypeError, ValueError, OverflowError):
            raise ValueError(
                "its `max_snippet`, `unavailable_after` or `nosnippet_ranges` is not numeric"
            ) from None

    @classmethod
    def from_front_matter(cls, body: bytes) -> "Restrictions":
        """Those of a file from `seine export markdown`, where each value is JSON. Other files have none."""
        if not (matter := _EXPORTED_MATTER.match(body)):
            return UNRESTRICTED
        fields = _WISH.findall(matter[0])
        try:
            return cls.from_json({name.decode(): json.loads(value) for name, value in fields})
        except ValueError:
            return UNRESTRICTED


UNRESTRICTED = Restrictions()


def refuses_ai_input(content_signals: str) -> bool:
    return "ai-input=no" in content_signals.split(", ")


def _least(one: Limit | None, other: Limit | None) -> Limit | None:
    return other if one is None else one if other is None else min(one, other)
