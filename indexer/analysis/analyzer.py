"""The analyzer, for pages and queries alike: tokenise, fold case and accents, stem."""

import re
import threading
import unicodedata
from collections.abc import Sequence
from typing import AnyStr, NamedTuple

import numpy as np
import Stemmer

from indexer.analysis.stopwords import STOP_WORDS
from indexer.analysis.tokenizer import find_words
from indexer.codec.compressed_strings import encode
from indexer.errors import IndexInputError
from parser.content import WORD_BREAK

NO_LANGUAGE = "none"
_PART_BREAK = b"\x01"
_MAX_NUMBER_DIGITS = 4  # as in Windows2000

# Accents on Latin and Greek letters and on Cyrillic ie (io), Hebrew points, Arabic vowel signs and tatweel.
_OPTIONAL_MARKS = re.compile(
    "[\u0300-\u036f](?<=[a-z\u03b1-\u03c9\u0435].)[\u0300-\u036f]*"
    "|[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u0655\u0670](?<=[\u0591-\u06ff].)"
)
_RAISED_DIGITS = "\xb9\xb2\xb3\u2070\u2074-\u2079"
_ARABIC_LETTERS = "\u0621-\u063a\u0641-\u064a\u0671-\u06d3"
# After a letter, a footnote's mark starts a part of the word, and so do a PDF's line break and
# the half-space of Persian.
_PART_START = re.compile(
    rf"[{_RAISED_DIGITS}{WORD_BREAK}\u200c](?<=[^\W\d{_RAISED_DIGITS}].)(?:(?<!\u200c)|(?=[{_ARABIC_LETTERS}]))"
)
# Letters that English writes another way, but that Unicode does not take apart.
_LATIN_LETTERS = {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i"}
# Soft hyphens, joiners, direction marks and variation selectors (Unicode's Default_Ignorable_Code_Point).
_INVISIBLE = re.compile(
    "[\xad\u034f\u061c\u180b-\u180f\u200c-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff]"
)
_ONE_WORD = re.compile(r"[a-zA-Z0-9]+(?:_[a-zA-Z0-9]+)*")
_PLAIN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+")  # a word without parts
_IDENTIFIER_SYMBOLS = bytes.maketrans(b"_+#", _PART_BREAK * 3)
_CODES = {
    "ar": "arabic", "ca": "catalan", "da": "danish", "de": "german", "el": "greek", "en": "english",
    "es": "spanish", "fi": "finnish", "fr": "french", "hi": "hindi", "hu": "hungarian", "it": "italian",
    "nl": "dutch", "no": "norwegian", "pt": "portuguese", "ro": "romanian", "ru": "russian",
    "sv": "swedish", "tr": "turkish", "nb": "norwegian", "nn": "norwegian", "et": "estonian",
    "eu": "basque", "ga": "irish", "hy": "armenian", "id": "indonesian", "lt": "lithuanian", "ne": "nepali",
    "sr": "serbian", "ta": "tamil", "yi": "yiddish",
}  # fmt: skip
_STEMMED = frozenset(Stemmer.algorithms())
_WITHOUT_STEMS = {"zh", "chinese", "ja", "japanese", "ko", "korean", "th", "thai", NO_LANGUAGE}


class Token(NamedTuple):
    """One word of a text, which takes one position."""

    word: str  # as written, folded
    term: str
    stop: bool
    start: int  # in characters
    end: int


def language_named(name: str) -> str:
    """The Snowball name of a language that is given by name or by its two-letter code."""
    language = name.strip().lower()
    if language in _WITHOUT_STEMS:
        return NO_LANGUAGE
    language = _CODES.get(language, language)
    if language not in Stemmer.algorithms():
        known = ", ".join([*Stemmer.algorithms(), NO_LANGUAGE])
        raise IndexInputError(f"There is no stemmer for the language {name!r}. Choose from: {known}.")
    return language


def word_spans(text: str) -> list[list[int]]:
    """The start and the end of each word, in characters."""
    data = encode(text)
    edges = find_words(data)
    if len(data) != len(text):
        characters = np.frombuffer(data + b" ", np.uint8) & 0xC0 != 0x80
        edges = np.cumsum(characters, dtype=np.int32)[edges] - 1
    spans: list[list[int]] = edges.tolist()
    return spans


def _break_humps(words: bytes) -> bytes:
    """Put _PART_BREAK between the humps of HashMap and HTTPServer, and before the number of COVID19."""
    data = np.frombuffer(b"\n\n\n" + words + b"\n\n", np.uint8)
    lower, upper, digit = data - ord("a") < 26, data - ord("A") < 26, data - ord("0") < 10
    # After a capital or a digit a part needs two small letters, which keeps URLs, IPv6 and 3D whole.
    humps = upper[3:-2] & (lower[2:-3] | ((upper | digit)[2:-3] & lower[4:-1] & lower[5:]))
    # A number is a part if it ends the word and follows three letters, unlike those in mp3 and in hashes.
    letter, closing = lower | upper, digit[3:-2] & (data[4:-1] == ord("\n"))
    for _ in range(_MAX_NUMBER_DIGITS - 1):
        closing[:-1] |= closing[1:] & digit[3:-3]
    humps |= closing & letter[2:-3] & letter[1:-4] & letter[:-5]
    return np.insert(data[3:-2], np.flatnonzero(humps), ord(_PART_BREAK)).tobytes()


class _Stemmers(threading.local):
    """A Snowball stemmer keeps state, so each thread has its own."""

    def __init__(self, language: str) -> None:
        self.stem = list if language == NO_LANGUAGE else Stemmer.Stemmer(language, 0).stemWords


class Analyzer:
    def __init__(self, language: str = "english") -> None:
        self.language = language_named(language)
        self.stop_words = STOP_WORDS.get(self.language, frozenset())
        self._stemmers = _Stemmers(self.language)
        # Those that can be told in capitals from any other: ITS would have the stem of IT.
        self.bare_stop_words = [word for word in self.stop_words if self.terms([word]) == [word]]

    def other_language(self, tag: str) -> str:
        """The language to analyse a page with this BCP 47 tag in, or "" if it is this one.

        That is so too where there is no stemmer for the page's, or where nothing is to be stemmed.
        """
        language = _CODES.get(tag.partition("-")[0].lower(), "")
        return language if self.language not in (language, NO_LANGUAGE) and language in _STEMMED else ""

    def fold(self, word: str) -> str:
        """Without case and compatibility forms. English also drops accents, which it treats as optional."""
        if word.isascii():
            return word.lower()
        word = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", word).casefold())
        word = _INVISIBLE.sub("", word).replace("i\u0307", "i")
        if self.language == "english":
            for letter, plain in _LATIN_LETTERS.items():
                word = word.replace(letter, plain)
            word = _OPTIONAL_MARKS.sub("", word)
        return unicodedata.normalize("NFC", word)

    def fold_lines(self, lines: bytes) -> tuple[bytes, bytes]:
        """Words, one a line, folded; and the same with a control character between identifiers' parts."""
        folded = _break_humps(lines).lower()
        if not folded.isascii():
            words = folded.split(b"\n")
            places = np.flatnonzero(~np.fromiter(map(bytes.isascii, words), np.bool_, len(words))).tolist()
            text = b"\n".join([words[place] for place in places]).decode()
            others = self.fold(_PART_START.sub(_PART_BREAK.decode() + r"\g<0>", text)).encode()
            for place, word in zip(places, others.split(b"\n"), strict=True):
                words[place] = word
            folded = b"\n".join(words)
        parts = folded.translate(_IDENTIFIER_SYMBOLS)
        if self.language == "turkish":
            parts = b"\n".join(map(self._with_dotless, lines.split(b"\n"), parts.split(b"\n")))
        return folded.replace(_PART_BREAK, b""), parts

    def _with_dotless(self, word: bytes, parts: bytes) -> bytes:
        """In Turkish, I is the capital of the dotless i, but not in a foreign word. So both are indexed."""
        if b"I" not in word:
            return parts
        return parts + _PART_BREAK + self.fold(word.decode().replace("I", "\u0131")).encode()

    def terms(self, words: Sequence[AnyStr]) -> list[AnyStr]:
        """The stem of each folded word."""
        return self._stemmers.stem(words)

    def term(self, word: str) -> str:
        return self.terms([word])[0]

    def tokens(self, text: str) -> list[Token]:
        if _ONE_WORD.fullmatch(text):  # most words of most queries
            word = text.lower()
            return [Token(word, self.terms([word])[0], word in self.stop_words, 0, len(text))]
        spans = word_spans(text)
        words = [self.fold(text[start:end]) for start, end in spans]
        return [
            Token(word, term, word in self.stop_words, start, end)
            for word, term, (start, end) in zip(words, self.terms(words), spans, strict=True)
        ]

    def parts_of(self, raw_word: str) -> list[str]:
        """The folded parts of an identifier, in order. Any other word is its own one part."""
        parts = _break_humps(encode(raw_word)).translate(_IDENTIFIER_SYMBOLS).split(_PART_BREAK)
        return [self.fold(part.decode()) for part in parts if part]

    def words_of(self, raw_word: str) -> list[str]:
        """The folded words under which a page's word is indexed: itself, then an identifier's parts."""
        if _PLAIN.fullmatch(raw_word) and self.language != "turkish":  # most words
            return [raw_word.lower()]
        whole, parts = self.fold_lines(encode(raw_word))
        return [word.decode() for word in dict.fromkeys([whole, *filter(None, parts.split(_PART_BREAK))])]
