"""Search by reading every page, with each formula as it is documented; and random pages and queries.

A query is a tuple: ("word", w), ("prefix", p), ("phrase", [w, ...]), ("title", query), ("site", host),
("emphasis", query), ("not", query), ("and", left, right) or ("or", left, right).
"""

import math
from collections import Counter
from typing import NamedTuple

import Stemmer

from indexer import Document
from tests.support import naive_signals

WORDS = ["cat", "cats", "catalog", "dog", "dogs", "run", "runs", "running", "runner"]
WORDS += ["fish", "bird", "newt", "otter", "heron", "vole", "yak", "zebu"]
HOSTS = ["a.test", "b.test", "www.b.test"]

_stem = Stemmer.Stemmer("english").stemWord
_STEMS = {word: _stem(word) for word in WORDS}
_ZIPF = [1 / rank**1.3 for rank in range(1, len(WORDS) + 1)]


def random_words(rng, count):
    return rng.choices(WORDS, _ZIPF, k=count)


def random_page(rng, number):
    """Its last word is its own, so that no two pages are duplicates."""
    title = rng.choices(WORDS, k=rng.randrange(3))
    body = random_words(rng, rng.choice([0, 1, 3, 6, 12, 18]))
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
            return kind, random_words(rng, rng.randrange(2, 4))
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


class _Found(NamedTuple):
    """A condition that a page meets by its words. One that it does not meet is None."""

    count: int  # outside boilerplate
    is_own: bool  # some word of it lies outside boilerplate


_HOLDS = object()  # a condition that is met without a word, as NOT and site: are


def _found(own_flags):
    return _Found(sum(own_flags), any(own_flags)) if own_flags else None


def _is_result(found):
    return found is _HOLDS or (found is not None and found.is_own)


class _Page:
    def __init__(self, document, boilerplate=()):
        """`boilerplate` has the numbers of such lines."""
        self.url, self.host = document.url, document.url.split("/")[2]
        lines = enumerate(document.text.split("\n"))
        title = [(word, True) for word in document.title.split()]
        body = [(word, number not in boilerplate) for number, line in lines for word in line.split()]
        self.words = {word for word, _ in title + body}
        self.parts = [[(_STEMS.get(word, word), own) for word, own in part] for part in (title, body)]
        self.title_length, self.length = len(title), len(title) + len(body)

    def find(self, kind, text, in_title):
        """For each occurrence, whether it is the page's own. A prefix brings the stems of its words."""
        stems = {text} if kind == "word" else {_STEMS[word] for word in self.words if word.startswith(text)}
        return [own for part in self.parts[: 2 - in_title] for stem, own in part if stem in stems]

    def evaluate(self, query, in_title=False):
        match query:
            case "word", word:
                return _found(self.find("word", _STEMS[word], in_title))
            case "prefix", start:
                return _found(self.find("prefix", start, in_title))
            case "phrase", words:
                wanted, parts = [_STEMS[word] for word in words], self.parts[: 2 - in_title]
                runs = (part[at : at + len(wanted)] for part in parts for at in range(len(part)))
                return _found([run[0][1] for run in runs if [stem for stem, _ in run] == wanted])
            case "site", host:
                return _HOLDS if f".{self.host}".endswith(f".{host}") else None
            case "not", part:
                return None if _is_result(self.evaluate(part, in_title)) else _HOLDS
            case kind, part:
                return self.evaluate(part, in_title or kind == "title")
        both = [self.evaluate(part, in_title) for part in query[1:]]
        if query[0] == "and" and None in both:
            return None
        words = [found for found in both if found and found is not _HOLDS]
        is_own = any(found.is_own for found in words)
        if _HOLDS in both and not (words if query[0] == "and" else is_own):
            return _HOLDS
        combine = min if query[0] == "and" else sum
        return _Found(combine(found.count for found in words), is_own) if words else None


def _terms(query, in_title=False, times=1):
    """The terms outside NOT, each with how often it counts."""
    match query:
        case ("word" | "prefix") as kind, text:
            return Counter({(kind, _STEMS[text] if kind == "word" else text, in_title): times})
        case "phrase", words:
            return sum((_terms(("word", word), in_title, times) for word in words), Counter())
        case "not" | "site", _:
            return Counter()
        case kind, part:
            return _terms(part, in_title or kind == "title", times * (3 if kind == "emphasis" else 1))
    return _terms(query[1], in_title, times) + _terms(query[2], in_title, times)


def _idf(holders, pages):
    return math.log(1 + (pages - holders + 0.5) / (holders + 0.5))


class Result(NamedTuple):
    score: float
    tie: float  # for `tf` the number of matches, else 0
    ranked_as: str  # the best of `members`
    members: list[str]  # the pages of its group that match


class NaiveIndex:
    def __init__(self, documents, redirects=None):
        self.boilerplate = naive_signals.boilerplate(documents)
        targets = naive_signals.link_targets(documents, redirects or {})
        self.leaders = naive_signals.leaders(documents, self.boilerplate, targets)
        self.anchors = naive_signals.anchor_words(documents, targets)
        self.pagerank = naive_signals.pagerank(documents, targets)
        self._pages = [_Page(document, self.boilerplate[document.url]) for document in documents]
        self._verbatim = list(map(_Page, documents)) if any(self.boilerplate.values()) else []
        self._average = sum(page.length for page in self._pages) / len(self._pages)
        self._average_title = sum(page.title_length for page in self._pages) / len(self._pages) or 1

    def results(self, query, rank):
        """One for each group of copies with a match, by the URL that it shows."""
        scores = self._scores(self._pages, query, rank) or self._scores(self._verbatim, query, rank)
        groups = {}
        for url in sorted(scores, key=lambda url: (-round(scores[url][0], 9), -scores[url][1], url)):
            groups.setdefault(self.leaders[url], []).append(url)
        return {
            leader if leader in urls else urls[0]: Result(*scores[urls[0]], urls[0], urls)
            for leader, urls in groups.items()
        }

    def link_scores(self, query):
        """By URL, the default ranker's "anchor text" and "links"."""
        weights = {
            term: times**0.6 * 2.2 * _idf(self._holders(*term), len(self._pages))
            for term, times in _terms(query).items()
        }
        scores = {}
        for url, rank in self.pagerank.items():
            counts = Counter(("word", _STEMS.get(word), False) for word in self.anchors[url])
            anchor_text = sum(weight * counts[term] / (counts[term] + 4) for term, weight in weights.items())
            scores[url] = 0.3 * anchor_text, 0.1 * (sum(weights.values()) or 1) * rank / (rank + 3)
        return scores

    def _holders(self, kind, text, in_title):
        """A word's pages are those of the whole index even under title:, a prefix's are its own."""
        return sum(bool(page.find(kind, text, in_title and kind == "prefix")) for page in self._pages)

    def _scores(self, pages, query, rank):
        terms, scores = _terms(query), {}
        holders = {term: self._holders(*term) for term in terms}
        for page in pages:
            if _is_result(found := page.evaluate(query)):
                score = sum(
                    times * self._term_score(page, term, holders[term], rank) for term, times in terms.items()
                )
                if rank == "count":
                    score = 0 if found is _HOLDS else found.count
                scores[page.url] = (score / page.length, score) if rank == "tf" else (score, 0)
        return scores

    def _term_score(self, page, term, holders, rank):
        count, pages, in_title = sum(page.find(*term)), len(self._pages), term[2]
        if rank == "bm25":
            relative = page.title_length / self._average_title if in_title else page.length / self._average
            return _idf(holders, pages) * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * relative))
        if rank == "tfidf":
            return count / page.length * math.log10(pages / (holders + 1))
        if rank == "weighted":
            return count + 9 * sum(page.find(*term[:2], True))
        return count
