"""A hold, as a verdict event and a crawl's status carry it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Hold:
    """A site of which a refresh would take most pages away."""

    site: str
    since: float
    until: float
    generation: int  # in which it began
    pages: int
    lost: int  # these stay as they were
    withdrawn: int  # these have left, and only their bodies are kept
    causes: Mapping[str, int]  # of the losses
    notices: Sequence[int] = ()  # the keys of the texts that would replace them

    @classmethod
    def of(cls, data: Mapping[str, Any]) -> "Hold":
        return cls(**{name: data[name] for name in cls.__dataclass_fields__})
