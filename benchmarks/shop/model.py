"""A shop whose pages are computed from their URLs, so its products are known.

It has no sitemap, and most products are named only by one page of one listing. Filters combine freely, in
millions of URLs. Some names would be formulas in a spreadsheet, and some products have no price.
"""

import json
import random
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from string import Template
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

_PER_COLLECTION, _PER_PAGE, _BESTSELLERS = 500, 24, 10
_FILTERS = {
    "filter.colour": ["black", "blue", "green", "grey", "orange", "red", "white", "yellow"],
    "filter.size": ["tiny", "small", "medium", "large", "huge"],
    "filter.material": ["bamboo", "ceramic", "cotton", "glass", "oak", "steel"],
    "filter.brand": ["alder", "birch", "cedar", "elm", "fir", "hazel", "larch", "maple", "pine", "rowan"],
    "filter.stock": ["now", "soon"],
    "filter.rating": ["fair", "good", "best"],
}
_THINGS = ["mug", "coffee filter", "lamp", "kettle", "bowl", "café chair", "clock", "vase"]
_ODD_NAMES = ["=1+1 {}", "+44 {}", "@home {}", '12" {}, "boxed"', "{};=SUM(A1)", "{} <new> & improved"]
_SYLLABLES = [first + second for first in "bdfgklmnprstv" for second in "aeiou"]
_WORDS = ["".join(random.Random(key).choices(_SYLLABLES, k=1 + key % 3)) for key in range(5000)]
_PAGE = Template(Path(__file__).with_name("page.html").read_text())


class Product(NamedTuple):
    path: str
    sku: str
    name: str
    price: str  # "" while it is sold out
    traits: dict[str, str]


@dataclass(frozen=True)
class Shop:
    size: int = 20_000

    @cached_property
    def products(self) -> list[Product]:
        return [_product(number) for number in range(self.size)]

    @cached_property
    def _collections(self) -> dict[str, list[Product]]:
        starts = range(0, self.size, _PER_COLLECTION)
        return {
            f"/collections/{_WORDS[3 * number + 2]}": self.products[start : start + _PER_COLLECTION]
            for number, start in enumerate(starts)
        }

    @cached_property
    def _homes(self) -> dict[str, tuple[str, Product]]:
        return {each.path: (path, each) for path, listed in self._collections.items() for each in listed}

    @cached_property
    def _menu(self) -> str:
        item = '<li class="menu__item"><a class="menu__link" href="{}">{}</a></li>\n'
        return "".join(item.format(path, path.rpartition("/")[2].title()) for path in self._collections)

    def page(self, target: str) -> str | None:
        path, _, query = target.partition("?")
        if target in self._homes:
            return self._product_page(*self._homes[target])
        if path in self._collections:
            return self._listing(path, dict(parse_qsl(query)))
        return self._framed("Welcome", _cards(self.products[:_BESTSELLERS])) if target == "/" else None

    def _framed(self, title: str, main: str, data: object = None) -> str:
        data = json.dumps(data or {"@type": "WebPage", "name": title}).replace("<", "\\u003c")
        return _PAGE.substitute(title=escape(title), menu=self._menu, main=main, data=data)

    def _product_page(self, collection: str, product: Product) -> str:
        chance = random.Random(product.sku)
        price = f'<span class="price">{product.price}</span>' if product.price else "Sold out"
        traits = "".join(
            f"<tr><th>{name[7:]}</th><td>{value}</td></tr>" for name, value in product.traits.items()
        )
        reviews = (
            f'<li class="review"><b>{_prose(chance, 2)}</b><p>{_prose(chance, 45)}</p></li>' for _ in range(6)
        )
        listed = self._collections[collection][:_BESTSELLERS]
        main = (
            f'<nav class="breadcrumbs"><a href="/">Home</a> / <a href="{collection}">Collection</a></nav>'
            f'<article class="product"><h1>{escape(product.name)}</h1><p>{price}</p>'
            f'<p>Item <span class="sku">{product.sku}</span></p><img src="/images/{product.sku}.jpg" alt="">'
            f"<p>{_prose(chance, 150)}</p><table>{traits}</table><ul>{''.join(reviews)}</ul></article>"
            f"<h2>Others also bought</h2>{_cards(chance.sample(listed, min(4, len(listed))))}"
        )
        offer = {"@type": "Offer", "price": product.price, "priceCurrency": "EUR"}
        data = {"@type": "Product", "name": product.name, "sku": product.sku, "offers": offer}
        return self._framed(product.name, main, data)

    def _listing(self, path: str, query: dict[str, str]) -> str:
        def link(fields: dict[str, str], text: object) -> str:
            target = f"{path}?{urlencode(sorted(fields.items()))}".removesuffix("?")
            return f'<a href="{escape(target)}">{text}</a>\n'

        number = int(query.pop("page", 1))
        found = [each for each in self._collections[path] if query.items() <= each.traits.items()]
        filters = (
            link(query | {name: value}, value) for name, values in _FILTERS.items() for value in values
        )
        near = range(max(1, number - 2), min(number + 2, -(-len(found) // _PER_PAGE)) + 1)
        pager = (link(query | ({"page": str(each)} if each > 1 else {}), each) for each in near)
        main = (
            f"<h1>{escape(' '.join(query.values()))} {len(found)} products</h1>"
            f"<aside>{''.join(filters)}</aside>"
            f"{_cards(found[(number - 1) * _PER_PAGE : number * _PER_PAGE])}<nav>{''.join(pager)}</nav>"
        )
        return self._framed(path.rpartition("/")[2].title(), main)


def _product(number: int) -> Product:
    chance = random.Random(number)
    traits = {name: chance.choice(values) for name, values in _FILTERS.items()}
    name = f"{chance.choice(_WORDS).title()} {traits['filter.material']} {chance.choice(_THINGS)}"
    path = f"/products/{name.lower().replace(' ', '-').replace('é', 'e')}-{number}"
    name = _ODD_NAMES[number // 10 % len(_ODD_NAMES)].format(name) if number % 10 == 7 else name
    price = f"{chance.randrange(200, 50_000) / 100:.2f}" if number % 25 != 11 else ""
    return Product(path, f"SKU{number:06}", name, price, traits)


def _prose(chance: random.Random, words: int) -> str:
    return " ".join(chance.choices(_WORDS, k=words)).capitalize()


def _cards(products: list[Product]) -> str:
    cards = (
        f'<li class="card"><a href="{each.path}"><img src="/images/{each.sku}.jpg" alt="">'
        f'<h3 class="card__name">{escape(each.name)}</h3></a><span class="price">{each.price}</span></li>\n'
        for each in products
    )
    return f'<ul class="cards">{"".join(cards)}</ul>'
