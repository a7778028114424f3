"""The settings by which an owner tunes search: synonyms, boosts, and parts of pages to leave out."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from seine.errors import BadInput
from seine.settings.fields import Fields

MAX_RULES, MAX_PHRASES, MAX_PHRASE_WORDS = 20_000, 50, 10  # of synonyms: in all, in a rule, and in a phrase
MAX_BOOSTS, MAX_SELECTORS = 1000, 200
_SHOWN_CHARS = 60
_PLACE = re.compile(r"(?:https?://)?(?:\*?\.)?[^\s*]+\*{0,2}")


def read_rule(rule: str) -> tuple[list[str], list[str]]:
    """What may be typed, and what it also finds, from a rule in Solr's notation. Raises ValueError."""
    sides = [[phrase.strip() for phrase in side.split(",")] for side in rule.split("=>")]
    phrases = [phrase for side in sides for phrase in side]
    has_words = all(any(map(str.isalnum, phrase)) for phrase in phrases)
    if len(sides) > 2 or len(phrases) < 2 or not has_words or re.search(r"->|\s=\s|<\s*=>", rule):
        raise ValueError(f'should be like "sofa, couch" or "pet => cat, dog", not {rule[:_SHOWN_CHARS]!r}')
    if len(phrases) > MAX_PHRASES or any(len(phrase.split()) > MAX_PHRASE_WORDS for phrase in phrases):
        raise ValueError(f"a rule may have {MAX_PHRASES} synonyms of {MAX_PHRASE_WORDS} words each")
    return sides[0], sides[-1]


def _as_rule(value: Any) -> Any:
    is_words = isinstance(value, list) and all(isinstance(each, str) for each in value)
    return ", ".join(value) if is_words else value


def _checked_rule(rule: str) -> str:
    read_rule(rule)
    return rule


def _checked_place(place: str) -> str:
    if not _PLACE.fullmatch(place):
        raise ValueError('should be the start of an address, such as "/docs/" or "example.org/blog/"')
    return place


def _checked_selector(selector: str) -> str:
    from parser import SelectorTree

    tree = SelectorTree(b"<p>", "text/html")
    try:
        tree.css(selector)
        # The selectors are joined with commas, which one that is left open would swallow.
        if not tree.css(f"{selector}, p"):
            raise BadInput("a bracket or a quote is left open")
    except BadInput as error:
        raise ValueError(f"not a CSS selector: {error}") from None
    return selector


def _listed(value: Any) -> Any:
    if isinstance(value, dict | int | float):
        raise ValueError("should be a list of strings")
    return [value] if isinstance(value, str) else value


_Rule = Annotated[str, BeforeValidator(_as_rule), AfterValidator(_checked_rule)]
_Selector = Annotated[str, AfterValidator(_checked_selector)]
_Place = Annotated[str, AfterValidator(_checked_place)]
_Factor = Annotated[float, Field(ge=0.01, le=100, strict=True)]


class TuningFields(Fields):
    synonyms: Annotated[tuple[_Rule, ...], Field(max_length=MAX_RULES), BeforeValidator(_listed)] = ()
    boosts: dict[_Place, _Factor] = Field(default_factory=dict, max_length=MAX_BOOSTS)
    exclude_selectors: Annotated[
        tuple[_Selector, ...], Field(max_length=MAX_SELECTORS), BeforeValidator(_listed)
    ] = ()
