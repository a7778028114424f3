"""Parts of sites, honest and endless. Each is a function from a request's target to HTML, or None."""

import calendar
import random
import re
from string import ascii_lowercase

from tests.support.sites import links

FILTERS = ["colour", "size", "brand", "fabric", "fit", "season", "price", "style"]
_rng = random.Random(0)
WORDS = ["".join(_rng.choices(ascii_lowercase, k=7)) for _ in range(500)]


def prose(key, words=40):
    return f"<p>{' '.join(random.Random(key).choices(WORDS, k=words))}</p>"


def numbers_in(target):
    return [int(number) for number in re.findall(r"\d+", target)]


def site_of(entries, *parts):
    """The parts under one home page, which links to `entries`."""

    def page(target):
        pages = (part(target) for part in parts)
        return links(*entries) if target == "/" else next(filter(None, pages), None)

    return page


def archive(target):
    """200 articles behind a chain of 20 pages, from /archive/1."""
    if target.startswith("/archive/"):
        (number,) = numbers_in(target)
        articles = (f"/articles/{WORDS[n]}" for n in range(10 * number - 10, 10 * number))
        return f"<h1>Archive {number}</h1>" + links(*articles, *[f"/archive/{number + 1}"] * (number < 20))
    return prose(target) + links("/") if target.startswith("/articles/") else None


def shop(spelling):
    """8 filters of 6 values over 60 products, from /shop. Each page lists some, with prices and a count."""
    start, between, equals = spelling

    def page(target):
        if target.startswith("/product/"):
            return prose(target)
        if not target.startswith("/shop"):
            return None
        chosen, rng = dict(re.findall(rf"({'|'.join(FILTERS)}){equals}(\w+)", target)), random.Random(target)
        choices = (chosen | {name: WORDS[6 * at + n]} for at, name in enumerate(FILTERS) for n in range(6))
        urls = ("/shop" + start + between.join(map(equals.join, sorted(each.items()))) for each in choices)
        cards = (
            f"<li><a href=/product/{n}>{WORDS[n + 99]}</a> {7 * n + 3}.99" for n in rng.sample(range(60), 12)
        )
        heading = f"<h1>{' '.join(chosen.values())}: {rng.randrange(999)} results</h1>"
        return f"{heading}<ul>{''.join(cards)}</ul>{links(*urls)}"

    return page


def maze(template):
    """Generated text and eight new links on every page that fits the template."""

    def page(target):
        rng = random.Random(target)
        urls = (
            template.format(*("".join(rng.choices(ascii_lowercase, k=8)) for _ in "ab")) for _ in range(8)
        )
        return (
            prose(target) + links(*urls)
            if re.fullmatch(re.escape(template).replace(r"\{\}", r"\w+"), target)
            else None
        )

    return page


def months(target):
    year, month = numbers_in(target)
    near = (divmod(year * 12 + month - 1 + step, 12) for step in (-1, 1))
    grid = calendar.HTMLCalendar().formatmonth(year, month)
    return f"{grid}<p>Made in {random.Random(target).random()} s</p>" + links(
        *(f"/cal/{y}/{m + 1}" for y, m in near)
    )


def chain(template, last, body):
    """Pages 1 to `last`, each linking to the next. `body` gives the rest of a page by its number."""

    def page(target):
        if not target.startswith(template.partition("{")[0]):
            return None
        number = numbers_in(target)[-1]
        return body(number) + links(*[template.format(number + 1)] * (number < last))

    return page
