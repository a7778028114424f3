"""A crawl's pages into tantivy by turbohtml, on one thread. It prints the number of pages.

Each section is a document, with its heading and text indexed and stored, and its address stored. A page's
first also has its title, and stores its distinct links with their text. Unlike Seine it scores no link text,
finds no language, copies or boilerplate, and takes the text as it comes, hidden parts included.
"""

from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import can_ada
import tantivy
import turbohtml

from benchmarks.peers.tantivy_index import HEAP_BYTES, writing
from checkpoint import Page, current_pages

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_LABELS = {tag: ["heading"] for tag in _HEADINGS}


def _links(tree: turbohtml.Document, url: str) -> bytes:
    base, targets, lines = can_ada.parse(url), dict[str, str](), set[str]()
    for anchor in tree.iter_elements("a"):
        if address := (anchor.attr("href") or "").partition("#")[0]:
            with suppress(ValueError):
                target = targets.get(address) or targets.setdefault(address, str(base + address))
                lines.add(f"{target} {anchor.text}")
    return "\0".join(lines).encode()


def _anchor_of(heading: turbohtml.Element) -> str:
    holder = heading.closest("[id]")
    return (holder and holder.attr("id")) or ""


def _sections(page: Page) -> Iterator[tantivy.Document]:
    tree = turbohtml.parse(page.body, encoding="utf-8", positions=False)
    text, spans = tree.to_annotated_text(_LABELS)
    # turbohtml gives no span for a heading that is empty or in a table.
    headings = [h for h in tree.iter_elements(_HEADINGS) if h.text.strip() and not h.closest("td")]
    title, starts = tree.select_one("title"), [*(start for start, _, _ in spans), len(text)]
    top = tantivy.Document(url=page.url, heading=title.text if title else "", text=text[: starts[0]])
    top.add_bytes("links", _links(tree, page.url))
    yield top
    for heading, (start, end, _), stop in zip(headings, spans, starts[1:], strict=False):
        yield tantivy.Document(
            url=f"{page.url}#{_anchor_of(heading)}", heading=text[start:end], text=text[end:stop]
        )


def main() -> None:
    parser = ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("pages", type=Path, help="a crawl's `pages` folder")
    parser.add_argument("index", type=Path, help="a new folder")
    options, schema, pages = parser.parse_args(), tantivy.SchemaBuilder(), 0
    schema.add_text_field("url", stored=True, tokenizer_name="raw", index_option="basic")
    schema.add_text_field("heading", stored=True, tokenizer_name="en_stem")
    schema.add_text_field("text", stored=True, tokenizer_name="en_stem")
    schema.add_bytes_field("links", stored=True)
    with writing(options.index, schema, HEAP_BYTES) as writer:
        for page in current_pages([options.pages]):
            pages += 1
            for section in _sections(page):
                writer.add_document(section)
    print(pages)


if __name__ == "__main__":
    main()
