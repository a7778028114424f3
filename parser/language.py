"""Language identification: the declared tag, checked against trigram statistics of the text."""

import re
from collections.abc import Iterable

from turbohtml.detect import detect_language

_TAG = re.compile(r"\s*([a-z]{2,3})(?![a-z])((?:[-_][a-z0-9]{2,8})*)", re.IGNORECASE)
# The detector is sure of itself on lists of names too. Prose has short words in a run, or another script.
_PROSE = re.compile(r"(?: [^\W\d_]++){3} [^\W\dA-Z_]{1,4}(?: [^\W\d_]++){3}|[^\W\0-\u024f]{4}")
_UNDETERMINED = frozenset({"und", "mul", "zxx"})
_SAMPLE_PARAGRAPHS, _SAMPLE_CHARS = 5, 500
_MIN_CHARS_TO_DETECT = 40
_MIN_CHARS_TO_OVERRULE = 200
_ENGLISH = (" the ", " and ", " that ", " with ", " this ", " from ")
_MIN_ENGLISH_WORDS = 5  # a quoted title has fewer
# The detector's ISO 639-3 codes, each with its two-letter tag.
_CODES = """
    afr af aka ak amh am ara ar aze az bel be ben bn bul bg cat ca ces cs cmn zh cym cy dan da deu de ell el
    eng en epo eo est et fin fi fra fr guj gu heb he hin hi hrv hr hun hu hye hy ind id ita it jav jv jpn ja
    kan kn kat ka khm km kor ko lat la lav lv lit lt mal ml mar mr mkd mk mya my nep ne nld nl nob nb ori or
    pan pa pes fa pol pl por pt ron ro rus ru sin si slk sk slv sl sna sn spa es srp sr swe sv tam ta tel te
    tgl tl tha th tuk tk tur tr ukr uk urd ur uzb uz vie vi yid yi zul zu
"""
_TAG_OF_CODE = dict(re.findall(r"(\w+) (\w+)", _CODES))


def language_of(declared: str, paragraphs: Iterable[str]) -> str:
    """A BCP 47 tag, or "". Templates say English by default, so clear prose in another one beats that."""
    found = _TAG.match(declared)
    primary = found[1].lower() if found and found[1].lower() not in _UNDETERMINED else ""
    if primary in ("", "en"):
        longest = sorted(paragraphs, key=len, reverse=True)[:_SAMPLE_PARAGRAPHS]
        if (detected := _detect(" ".join(longest)[:_SAMPLE_CHARS], bool(primary))) not in ("", primary):
            return detected
    return primary + found[2].replace("_", "-") if found and primary else ""


def _detect(sample: str, says_english: bool) -> str:
    """The detector takes a tenth of the time of reading a page, so plain English is spared it."""
    if len(sample) < (_MIN_CHARS_TO_OVERRULE if says_english else _MIN_CHARS_TO_DETECT):
        return ""
    if sum(map(sample.count, _ENGLISH)) >= (1 if says_english else _MIN_ENGLISH_WORDS):
        return "en"
    is_prose = _PROSE.search(sample)
    if says_english and not is_prose:
        return ""
    match = detect_language(sample)
    tag: str = _TAG_OF_CODE.get(match.language or "", "") if match.confidence >= 1 else ""
    return tag if tag == "en" or is_prose else ""
