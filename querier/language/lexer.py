"""Query lexer. A symbol is an operator only where it could be nothing else."""

import re
from typing import Final

from querier.request import QueryError

# The kinds of lexeme, which are also the names of the groups that find them.
WORD: Final = "word"
PHRASE: Final = "phrase"
OPEN: Final = "open"
CLOSE: Final = "close"
AND: Final = "and"
OR: Final = "or"
NOT: Final = "not"
BOOST: Final = "boost"
END: Final = "end"

#: Kind, text, and offset in the query.
Lexeme = tuple[str, str, int]

_QUOTES = '"“”„'
# Commas and semicolons part words as a space does, but for a comma inside a number.
_IN_WORD = rf"(?:[^\s,;，、；()&|{_QUOTES}]|(?<=\d),(?=\d))"
_OPERAND = rf"[\w$({_QUOTES}]"
_LEXEME = re.compile(
    rf"""(?P<and>&&?|(?i:and)(?!{_IN_WORD}))
    |(?P<or>\|\|?|(?i:or)(?!{_IN_WORD}))
    |(?P<not>~(?![/=.])|NOT(?!{_IN_WORD})|(?<![){_QUOTES}])-(?={_OPERAND}))
    |(?P<boost>\$(?=\s*{_OPERAND}))
    |(?P<field>(?i:title|url|site|(?:(?:file)?type|lang|after|before)(?!::)):(?=[^\s)&|]))
    |(?P<word>(?i:https?)://[^\s()|{_QUOTES}]+|{_IN_WORD}+)
    |(?P<phrase>[{_QUOTES}][^{_QUOTES}]*[{_QUOTES}])
    |(?P<open>\()
    |(?P<close>\))
    |(?P<quote>[{_QUOTES}])""",
    re.VERBOSE,
)
_WORD = re.compile(f"{_IN_WORD}+")
_LETTER = re.compile(r"\w")


def lexemes(query: str, strict: bool) -> list[Lexeme]:
    """The operators and text of a query, then END. Loose punctuation and a lone quote are passed over."""
    found = []
    for match in _LEXEME.finditer(query):
        kind, text = match.lastgroup, match.group()
        if kind == "quote":
            if strict:
                raise QueryError("this quote is never closed", match.start())
        elif kind and (kind != WORD or text.isalnum() or _LETTER.search(text)):
            found.append((kind, text, match.start()))
    found.append((END, "", len(query)))
    return found


def words(query: str) -> list[tuple[str, int]]:
    """The words of a query in which nothing is an operator, each with its offset."""
    return [(match.group(), match.start()) for match in _WORD.finditer(query)]
