"""Request models, which validate requests and describe them in /openapi.json."""

import asyncio
import re
from typing import Annotated, Any, TypeVar

from aiohttp import web
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from querier import MAX_QUERY_CHARS, Match, Rank, Syntax
from seine.reading.pieces import DEFAULT_PIECE_CHARS, MAX_PIECE_CHARS, MIN_PIECE_CHARS
from seine.settings.fields import AnyCase
from seine.settings.wording import first_problem
from seine.web.api.errors import HttpError

# Of an address, a header or a body: the longest query at 12 bytes an escaped character, and some room.
MAX_PART_BYTES = 12 * MAX_QUERY_CHARS + 8000
MAX_HITS = 1000
MAX_OFFSET = 1_000_000
_MAX_URL_CHARS = 16_384
_MAX_NAMES_CHECKED, _MAX_NAME_CHARS = 50, 100
_BODY_WITHIN_S = 10.0

QueryText = Annotated[str, Field(max_length=MAX_QUERY_CHARS)]
HitLimit = Annotated[int, Field(ge=0, le=MAX_HITS, description="Hits to return.")]
Url = Annotated[str, Field(max_length=_MAX_URL_CHARS)]


class Form(BaseModel):
    """Unknown fields are passed over, since links gain them on their way."""

    model_config = ConfigDict(frozen=True)

    @classmethod
    def needs_body(cls) -> bool:
        return any(field.is_required() for field in cls.model_fields.values())


class _Body(Form):
    @model_validator(mode="before")
    @classmethod
    def _names_in_any_case(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        names = {field.alias.lower(): field.alias for field in cls.model_fields.values() if field.alias}
        return {names.get(name.lower(), name): value for name, value in given.items()}


def _filter(description: str, example: str) -> Any:
    return Field("", max_length=300, description=description, examples=[example])


class Filters(Form):
    """Each is as the query's filter of the same name."""

    site: str = _filter("Only this host and its subdomains.", "example.org")
    type: str = _filter("Only this kind of file.", "pdf")
    lang: str = _filter("Only this language.", "de")
    after: str = _filter("Only pages published on this day or later.", "2026-01-01")
    before: str = _filter("Only pages published before this day.", "2027-01-01")

    def filters(self) -> dict[str, str]:
        """Those that are set."""
        return {name: value for name in Filters.model_fields if (value := getattr(self, name))}


class SearchForm(Filters):
    q: QueryText = Field(description="The query.", examples=["polite crawler"])
    limit: HitLimit = 10
    offset: int = Field(0, ge=0, le=MAX_OFFSET, description="Hits to skip.")
    match: Annotated[Match, AnyCase] = Field(Match.AUTO, description="auto is all words, or else some.")
    rank: Annotated[Rank, AnyCase] = Field(Rank.DEFAULT, description="The scoring formula.")
    syntax: Annotated[Syntax, AnyCase] = Field(Syntax.INFIX, description="How operators are written.")
    partial: bool = Field(False, description="Take each word as a prefix.")
    strict: bool = Field(False, description="Reject a malformed query.")
    explain: bool = Field(False, description="Give the parts of each score.")
    counts: bool = Field(False, description="Count the results by site, type and language.")


class InstantForm(Filters):
    q: QueryText = Field(description="What has been typed so far.", examples=["polite cra"])
    limit: int = Field(8, ge=1, le=50, description="Pages to return.")
    offset: int = Field(0, ge=0, le=MAX_OFFSET, description="Pages to skip.")


class SuggestForm(Form):
    q: QueryText = Field(description="What has been typed so far.", examples=["polite cra"])
    limit: int = Field(8, ge=1, le=50, description="Completions to return.")


class ReadForm(Form):
    url: Url = Field(description="A hit's url, or its link for that section.")
    section: Url = Field("", description="An anchor or a heading.")
    offset: int = Field(0, ge=0, description="The next_offset of the last piece.")
    max_chars: int = Field(
        DEFAULT_PIECE_CHARS,
        ge=MIN_PIECE_CHARS,
        le=MAX_PIECE_CHARS,
        description="The most that a piece holds.",
    )


class WordsForm(Form):
    word: QueryText = Field(description="Words, of which a page needs any.", examples=["crawler"])
    limit: HitLimit = 100


class TermForm(_Body):
    term: QueryText = Field(alias="SearchTerm", examples=["crawler"])
    limit: HitLimit = Field(100, alias="Limit")


class CrawlForm(_Body):
    host: Url = Field(alias="Host", description="A host, or a URL to start from.")


class WhyForm(Form):
    url: Url


def _nearest_page(given: object) -> int:
    """A link may have been cut short or edited, and its query is still worth an answer."""
    digits = re.match(r"[0-9]{0,9}", str(given))
    return min(max(int((digits and digits[0]) or 1), 1), MAX_OFFSET // 10)


class SearchPageForm(Filters):
    q: str = ""  # the page itself explains one that is too long
    match: Annotated[Match, AnyCase] = Match.AUTO
    page: Annotated[int, BeforeValidator(_nearest_page)] = 1
    typing: bool = False  # the last word may be unfinished
    again: bool = False  # the reader has made this search already, so it is not recorded
    as_typed: bool = False  # no completion or correction takes the query's place

    def choices(self) -> dict[str, str]:
        """What a link to other results keeps."""
        match = {} if self.match is Match.AUTO else {"match": str(self.match)}
        return self.filters() | match | ({"as_typed": "1"} if self.as_typed else {})


class StoredPageForm(SearchPageForm):
    """It has the fields of the results that it leads back to."""

    url: Url
    q: QueryText = ""
    part: int | None = Field(None, ge=1)  # without it, the one with the match


F = TypeVar("F", bound=Form)


def warnings_about(request: web.Request, form: Form) -> list[str]:
    """A sentence for each parameter that was passed over, up to a limit."""
    known, given = type(form).model_fields, request.query
    warnings = []
    for name in list(dict.fromkeys(given))[:_MAX_NAMES_CHECKED]:
        if name not in known:
            warnings.append(f"unknown parameter `{name[:_MAX_NAME_CHARS]}`; use {', '.join(known)}")
        elif len(set(given.getall(name))) > 1:
            warnings.append(f"`{name}` is given more than once; only the first counts")
    return warnings


async def read_body(request: web.Request) -> bytes:
    try:
        return await asyncio.wait_for(request.read(), _BODY_WITHIN_S)
    except web.HTTPRequestEntityTooLarge:
        raise HttpError(413, f"the body is over {MAX_PART_BYTES:,} bytes") from None
    except web.RequestPayloadError:
        raise HttpError(400, "the body is cut short or badly framed") from None
    except TimeoutError:
        raise HttpError(408, f"the body did not arrive within {_BODY_WITHIN_S:g} s") from None


async def read_form(request: web.Request, form: type[F]) -> F:
    """From the JSON body of a POST, whatever type it claims, or else from the query string."""
    try:
        if request.method == "POST":
            body = (await read_body(request)).removeprefix(b"\xef\xbb\xbf")
            return form.model_validate_json(body or (b"" if form.needs_body() else b"{}"))
        return form.model_validate(dict(request.query))
    except ValidationError as error:
        name, reason = first_problem(error)
        fault = reason if reason == "is missing" else "is not one that this page can use"
        plain = f"this link is broken: its value for “{name}” {fault}"
        raise HttpError(400, f"{name} {reason}", for_people=plain) from None
