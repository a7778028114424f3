"""Language identification: the declared tag, checked against trigram statistics of the text."""

import re

from turbohtml.detect import detect_language

_TAG = re.compile(r"\s*([a-z]{2,3})(?![a-z])((?:[-_][a-z0-9]{2,8})*)", re.IGNORECASE)
_UNDETERMINED = frozenset({"und", "mul", "zxx"})
_SAMPLE_CHARS = 600
_PLAINLY_ENGLISH = 4  # times "the" in a sample, which spares the detector
_MIN_CHARS_TO_DETECT = 40
_MIN_CHARS_TO_OVERRULE = 200
_ENGLISH, _MIN_ENGLISH_WORDS = (" the ", " and ", " that ", " with ", " this "), 6  # a quoted title has fewer
# The detector's ISO 639-3 codes, each with its two-letter tag.
_CODES = """
    afr af aka ak amh am ara ar aze az bel be ben bn bul bg cat ca ces cs cmn zh cym cy dan da deu de ell el
    eng en epo eo est et fin fi fra fr guj gu heb he hin hi hrv hr hun hu hye hy ind id ita it jav jv jpn ja
    kan kn kat ka khm km kor ko lat la lav lv lit lt mal ml mar mr mkd mk mya my nep ne nld nl nob nb ori or
    pan pa pes fa pol pl por pt ron ro rus ru sin si slk sk slv sl sna sn spa es srp sr swe sv tam ta tel te
    tgl tl tha th tuk tk tur tr ukr uk urd ur uzb uz vie vi yid yi zul zu
"""
_TAG_OF_CODE = dict(re.findall(r"(\w+) (\w+)", _CODES))


def _is_plainly_english(sample: str) -> bool:
    """It spares most English pages the detector, which takes a tenth of the time of reading a page."""
    return sample.isascii() and sum(map(sample.count, _ENGLISH)) >= _MIN_ENGLISH_WORDS


def language_of(declared: str, prose: str) -> str:
    """A BCP 47 tag, or "". Templates say English by default, so clear prose in another one beats that."""
    found = _TAG.match(declared)
    primary = found[1].lower() if found and found[1].lower() not in _UNDETERMINED else ""
    if not primary and prose.count(" the ", 0, _SAMPLE_CHARS) >= _PLAINLY_ENGLISH:
        return "en"
    is_confirmed = primary not in ("", "en") or (primary and " the " in prose)
    if not is_confirmed and _is_plainly_english(prose[:_SAMPLE_CHARS]):
        if not primary:
            return "en"
        is_confirmed = True
    if not is_confirmed and len(prose) >= (_MIN_CHARS_TO_OVERRULE if primary else _MIN_CHARS_TO_DETECT):
        match = detect_language(prose[:_SAMPLE_CHARS])
        if match.confidence >= 1 and (tag := _TAG_OF_CODE.get(match.language or "")) and tag != primary:
            return str(tag)
    return primary + found[2].replace("_", "-") if found and primary else ""
