"""Infix matching: the identifiers and compounds that hold a word.

They are picked from the surface forms when a query asks, since no dictionary says where a compound
divides, and one made of a chunk's own words would tie results to how pages fell into chunks.
"""

import re

from indexer.analysis.languages import COMPOUNDING, IndexAnalyzer, analyzer_of
from indexer.codec.surface_forms import TAG

#: Starts a pattern: `*retry_delay` for these parts of an identifier, `*buch` for this part of a compound.
INSIDE = "*"
_SHORTEST_PART = 3
# The fewest letters of the rest. Three letters are in many a word by chance, so they must open a long one.
_BEFORE, _AFTER, _AFTER_SHORTEST = 3, 4, 6
_ANYWHERE_FROM = 7  # letters; a shorter word has to open the compound or close it
# Affixes, which make another word and no compound: a Versicherung is no Sicherung.
_PREFIXES = frozenset(["ver", "ent", "zer", "emp", "miss", "ont", "her", "for", "för"])
_SUFFIXES = re.compile(r"(?:ung|lich|isch|keit|heit|heid|schaft|lijk|n?ing|erin|[ae]nde|[ae]rna|else).{0,4}")


class LongerWords:
    """Which surface forms a pattern stands for. Each of them holds one of `needles`."""

    def __init__(self, pattern: str, analyzer: IndexAnalyzer) -> None:
        self._word = word = pattern.removeprefix(INSIDE)
        self._compounding: dict[str, tuple[str, str]] = {}  # by a form's tag: the word's stem, and its root
        if len(word) >= _SHORTEST_PART and not _SUFFIXES.fullmatch(word):
            for prefix, each in [("", analyzer), *analyzer.others]:
                if each.language in COMPOUNDING:
                    stem = each.terms([word])[0]
                    root = stem if len(stem) > _SHORTEST_PART else word
                    self._compounding[prefix.removesuffix(TAG)] = stem, root
        self._language = analyzer.language
        #: Those whose tagged forms alone can match. Empty if any form can.
        self.languages = () if "_" in word or "" in self._compounding else tuple(self._compounding)
        roots = [root for _, root in self._compounding.values()]
        needles = {word, word.replace("_", "")} if "_" in word else {word, *roots} if roots else set()
        self.needles = [each for each in needles if not any(other in each for other in needles - {each})]

    def has(self, form: str) -> bool:
        word, _, language = form.partition(TAG)
        if "_" in self._word:
            joined = self._word.replace("_", "")
            is_inside = f"_{self._word}_" in f"_{word}_" or joined in word
            return is_inside and word not in (self._word, joined)
        return language in self._compounding and word.isalpha() and self._is_compound(word, language)

    def _is_compound(self, form: str, language: str) -> bool:
        word, (stem, root) = self._word, self._compounding[language]
        is_short, analyzer = len(word) == _SHORTEST_PART, analyzer_of(language or self._language)
        at = max(form.rfind(word), form.rfind(root))
        if at >= _BEFORE and not is_short and form[:at] not in _PREFIXES:
            is_in_middle = len(word) >= _ANYWHERE_FROM and word in form
            if is_in_middle or analyzer.term(form[at:]) == stem:
                return True
        rest = form[len(word) :] if form.startswith(word) else ""
        return len(rest) >= (_AFTER_SHORTEST if is_short else _AFTER) and not _SUFFIXES.fullmatch(rest)
