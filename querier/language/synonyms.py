"""Synonym expansion on the syntax tree, longest phrase first. Quotes, prefixes and filters stay as typed."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TypeGuard

from indexer import Analyzer
from querier.language.ast import Adjacent, And, Boost, FieldQuery, Node, Not, Or, TextQuery
from querier.tuning import Tuning

_Stems = tuple[str, ...]


class Synonyms:
    def __init__(self, tuning: Tuning, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        self._others = defaultdict[_Stems, dict[_Stems, str]](dict)
        for typed, found in tuning.synonyms:
            others = {self._stems(phrase): phrase for phrase in found}
            for stems in map(self._stems, typed):
                self._others[stems] |= {key: phrase for key, phrase in others.items() if key != stems}
        self._longest = max(map(len, self._others), default=0)

    def _stems(self, text: str) -> _Stems:
        return tuple([token.term for token in self._analyzer.tokens(text)])

    def _key(self, text: str) -> _Stems:
        """A rule for wifi serves Wi-Fi too."""
        if len(stems := self._stems(text)) < 2 or stems in self._others or not text[-1].isalpha():
            return stems
        joined = self._stems("".join([token.word for token in self._analyzer.tokens(text)]))
        return joined if joined in self._others else stems

    def expand(self, node: Node) -> Node:
        match node:
            case TextQuery():
                return next(self._run([node]))
            case Adjacent(parts):
                return Adjacent(list(self._run(parts)))
            case And(parts) | Or(parts):
                return type(node)(list(map(self.expand, parts)))
            case Not(part) | Boost(part):
                return type(node)(self.expand(part))
            case FieldQuery(field, part):
                return node if field.is_filter else FieldQuery(field, self.expand(part))

    def _run(self, parts: list[Node]) -> Iterator[Node]:
        stems = [self._key(part.text) if _is_plain(part) else () for part in parts]
        first = 0
        while first < len(parts):
            part, (end, others) = parts[first], self._longest_at(stems, first)
            if not isinstance(part, TextQuery):
                yield self.expand(part)
            elif others:
                typed = Adjacent(parts[first:end]) if end > first + 1 else part
                yield Or(
                    [
                        typed,
                        *(TextQuery(phrase, part.start, quoted=True, is_synonym=True) for phrase in others),
                    ]
                )
            else:
                yield part
            first = end

    def _longest_at(self, stems: list[_Stems], first: int) -> tuple[int, list[str]]:
        """Where the longest phrase with synonyms ends that starts at a part, and those."""
        found, phrase = (first + 1, list[str]()), _Stems()
        for end, some in enumerate(stems[first : first + self._longest], first + 1):
            if not some:
                break
            if others := self._others.get(phrase := phrase + some):
                found = end, list(others.values())
        return found


def _is_plain(node: Node) -> TypeGuard[TextQuery]:
    return isinstance(node, TextQuery) and not (node.quoted or node.prefix)
