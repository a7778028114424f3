"""Search by reading every page, with each formula as it is documented; and random pages and queries.

A query is a tuple: ("word", w), ("prefix", p), ("phrase", [w, ...]), ("title", query), ("site", host),
("emphasis", query), ("not", query), ("and", left, right) or ("or", left, right).
"""

import math
from collections import Counter

import Stemmer

from indexer import Document

WORDS = ["cat", "cats", "catalog", "dog", "dogs", "run", "runs", "running", "runner"]
WORDS += ["fish", "bird", "newt", "otter", "heron", "vole", "yak", "zebu"]
HOSTS = ["a.test", "b.test", "www.b.test"]
HOLDS = math.inf  # the occurrences of a condition that needs no word

_stem = Stemmer.Stemmer("english").stemWord
_STEMS = {word: _stem(word) for word in WORDS}
_ZIPF = [1 / rank**1.3 for rank in range(1, len(WORDS) + 1)]


def random_page(rng, number):
    """Its last word is its own, so that no two pages are duplicates."""
    title = rng.choices(WORDS, k=rng.randrange(3))
    body = rng.choices(WORDS, _ZIPF, k=rng.choice([0, 1, 3, 6, 12, 18]))
    return Document(f"http://{HOSTS[number % 3]}/{number}", " ".join(title), " ".join([*body, f"x{number}"]))


def random_query(rng, depth=3, in_title=False):
    kinds = ["word"] * 4 + ["phrase", "phrase", "prefix"]
    if depth:
        kinds += ["and", "or"] * 5 + ["not", "not", "emphasis"] + ["title", "site"] * (not in_title)
    match kind := rng.choice(kinds):
        case "word":
            return kind, rng.choice(WORDS)
        case "prefix":
            return kind, rng.choice(["ca", "cats", "runn", "runni", "d", "q"])
        case "phrase":
            return kind, rng.choices(WORDS, _ZIPF, k=rng.randrange(2, 4))
        case "site":
            return kind, rng.choice(HOSTS)
        case "and" | "or":
            return kind, random_query(rng, depth - 1, in_title), random_query(rng, depth - 1, in_title)
    part = random_query(rng, depth - 1, in_title or kind == "title")
    return part if kind == part[0] == "not" else (kind, part)


def written(query, rng, prefix=False):
    """The query in infix or prefix notation, with a random spelling of each operator."""
    match query:
        case "word", word:
            return word
        case "prefix", start:
            return f"{start}*"
        case "phrase", words:
            return f'"{" ".join(words)}"'
        case "site", host:
            return f"site:{host}"
        case kind, part:
            signs = {"not": ["~", "-", "NOT "], "emphasis": ["$"], "title": ["title:"]}[kind]
            return f"{rng.choice(signs)}({written(part, rng, prefix)})"
    kind, left, right = query[0], written(query[1], rng, prefix), written(query[2], rng, prefix)
    sign = rng.choice({"and": ["&", "and", "AND"], "or": ["|", "or", "Or"]}[kind])
    return f"{sign} {left} {right}" if prefix else f"({left} {sign} {right})"


class _Page:
    def __init__(self, document):
        self.url, self.host = document.url, document.url.split("/")[2]
        self.title, self.body = document.title.split(), document.text.split()
        self.length = len(self.title) + len(self.body)
        self.stems = [[_STEMS.get(word, word) for word in part] for part in (self.title, self.body)]

    def count(self, kind, text, in_title, only=(0, 1)):
        """A prefix brings the stems of the page's words that have it."""
        words = self.title + self.body
        stems = (
            {_STEMS[text]} if kind == "word" else {_STEMS[word] for word in words if word.startswith(text)}
        )
        return sum(stem in stems for part in ([0] if in_title else only) for stem in self.stems[part])

    def occurrences(self, query, in_title=False):
        match query:
            case ("word" | "prefix") as kind, text:
                return self.count(kind, text, in_title)
            case "phrase", words:
                wanted = [_STEMS[word] for word in words]
                parts = self.stems[:1] if in_title else self.stems
                return sum(part[at : at + len(wanted)] == wanted for part in parts for at in range(len(part)))
            case "site", host:
                return HOLDS if f".{self.host}".endswith(f".{host}") else 0
            case "not", part:
                return 0 if self.occurrences(part, in_title) else HOLDS
            case kind, part:
                return self.occurrences(part, in_title or kind == "title")
        both = [self.occurrences(part, in_title) for part in query[1:]]
        return min(both) if query[0] == "and" else sum(n for n in both if n != HOLDS) or max(both)


def _terms(query, in_title=False, times=1):
    """The terms outside NOT, each with how often it counts."""
    match query:
        case ("word" | "prefix") as kind, text:
            return Counter({(kind, text, in_title): times})
        case "phrase", words:
            return sum((_terms(("word", word), in_title, times) for word in words), Counter())
        case "not" | "site", _:
            return Counter()
        case kind, part:
            return _terms(part, in_title or kind == "title", times * (3 if kind == "emphasis" else 1))
    return _terms(query[1], in_title, times) + _terms(query[2], in_title, times)


class NaiveIndex:
    def __init__(self, documents):
        self._pages = [_Page(document) for document in documents]
        self._average = sum(page.length for page in self._pages) / len(self._pages)
        self._average_title = sum(len(page.title) for page in self._pages) / len(self._pages) or 1

    def scores(self, query, rank):
        """The score of every match, by URL; for `tf` also the number of matches, else 0."""
        terms, scores = _terms(query), {}
        # A word's rarity is that of the whole index even under title:, a prefix's that of its own pages.
        holders = {
            term: sum(
                page.count(term[0], term[1], term[2] and term[0] == "prefix") > 0 for page in self._pages
            )
            for term in terms
        }
        for page in self._pages:
            if occurrences := page.occurrences(query):
                score = sum(
                    times * self._gain(page, term, holders[term], rank) for term, times in terms.items()
                )
                if rank == "count":
                    score = 0 if occurrences == HOLDS else occurrences
                scores[page.url] = (score / page.length, score) if rank == "tf" else (score, 0)
        return scores

    def _gain(self, page, term, holders, rank):
        count, pages, in_title = page.count(*term), len(self._pages), term[2]
        if rank == "bm25":
            relative = len(page.title) / self._average_title if in_title else page.length / self._average
            rarity = math.log(1 + (pages - holders + 0.5) / (holders + 0.5))
            return rarity * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * relative))
        if rank == "tfidf":
            return count / page.length * math.log10(pages / (holders + 1))
        if rank == "weighted":
            return 10 * page.count(*term[:2], True) + (0 if in_title else page.count(*term, only=[1]))
        return count
