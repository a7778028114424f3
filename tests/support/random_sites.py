"""Random sites with boilerplate, copies and links, on both sides of each rule in docs/analysis.md."""

from indexer import Document, Link
from tests.support.naive_search import HOSTS, WORDS, random_words

_SITE_PAGES = (60, 25, 4)  # the last is too small for boilerplate outside landmarks


def _page(url, title, menu, lines):
    navigation = "\n".join(menu)
    landmarks = ((0, len(navigation)),) if menu else ()
    return Document(url, title, "\n".join([*menu, *lines]), landmarks=landmarks)


def _site(rng, host, size):
    def line():
        return " ".join(rng.sample(WORDS, rng.randint(1, 2)))

    def chosen(shares):
        return [text for text, share in shares if rng.random() < share]

    menu, footer = [(line(), share) for share in (0.9, 0.3, 0.06)], [(line(), s) for s in (1, 0.8, 0.65, 0.3)]
    for number in range(size):
        path = rng.choice([f"{number}", f"p/{number}", f"long{number}"]) if number else ""
        own = " ".join([*random_words(rng, rng.choice([0, 1, 3, 6])), f"x{number}"])
        page = _page(f"http://{host}/{path}", line(), chosen(menu), [own, *chosen(footer)])
        yield page._replace(landmarks=None) if rng.random() < 0.1 else page  # plain text has no boilerplate


def _articles(rng, template):
    """Pairs of pages: near copies, and some that are too short, too different or titled otherwise."""
    for number, (size, changed, same_title) in enumerate(
        [(150, 0, False), (150, 0, True), (70, 0, True), (70, 0, False), (150, 60, True), (6, 0, True)]
    ):
        words = [*random_words(rng, 4), *(f"w{rng.randrange(10**6)}" for _ in range(size))]
        rewritten = [*words[: len(words) - changed], *(f"v{at}" for at in range(changed)), rng.choice(WORDS)]
        for name, text, title in (
            ("old", words, "newt"),
            ("new", rewritten, "newt" if same_title else "yak"),
        ):
            url = f"http://{HOSTS[0]}/post/{number}/{name}"
            yield template._replace(url=url, title=title, text=f"{template.text}\n{' '.join(text)}")


def random_sites(rng):
    """Pages, and redirects by URL."""
    pages = [page for host, size in zip(HOSTS, _SITE_PAGES, strict=True) for page in _site(rng, host, size)]
    mirrored = rng.choices(pages, k=10)
    pages += _articles(rng, rng.choice(pages[: _SITE_PAGES[0]]))
    pages += (page._replace(url=f"http://{rng.choice(HOSTS)}/m{at}") for at, page in enumerate(mirrored))
    urls = [page.url for page in pages]
    redirects = {f"http://moved.test/{at}": rng.choice(urls[:8]) for at in range(4)}
    redirects |= {"http://moved.test/twice": "http://moved.test/0", "http://loop.test/": "http://loop.test/"}
    targets = [*urls, *redirects, "http://elsewhere.test/"]
    # Two mistakes of a template, and canonicals that hold.
    canonicals = [urls[0]] * 5 + [urls[5]] * 14 + [urls[6]] * 3 + rng.choices(targets, k=8)
    for at, canonical in zip(rng.sample(range(len(pages)), len(canonicals)), canonicals, strict=True):
        pages[at] = pages[at]._replace(canonical=canonical)
    texts = ["", *(" ".join(rng.sample(WORDS, rng.randint(1, 2))) for _ in range(12))]
    for at, page in enumerate(pages):
        links = [Link(urls[0], texts[1]), Link(page.url, texts[2])][: rng.randrange(3)]
        for url in rng.choices([*targets, *urls[:8] * 5, *list(redirects) * 3], k=rng.choice([0, 2, 6])):
            links.append(Link(url, rng.choice(texts), nofollow=rng.random() < 0.15))
        pages[at] = page._replace(links=tuple(dict.fromkeys(links)))
    return pages, redirects
