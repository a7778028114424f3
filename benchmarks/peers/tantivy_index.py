"""tantivy indexing on one thread, with stemming and positions.

Usage: tantivy_index.py SOURCE INDEX. SOURCE is JSON Lines, or a crawl's `pages` folder, whose
pages turbohtml then turns into text.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import tantivy

_HEAP_BYTES = 500_000_000  # about what one of Seine's workers uses


def _lines(path: Path) -> Iterator[tuple[str, str, str]]:
    with path.open("rb") as file:
        for record in map(json.loads, file):
            yield record["url"], record["title"], record["text"]


def _pages(folder: Path) -> Iterator[tuple[str, str, str]]:
    import turbohtml

    from checkpoint import current_pages

    for page in current_pages([folder]):
        tree = turbohtml.parse(page.body, encoding="utf-8", positions=False)
        title = tree.select_one("title")
        yield page.url, title.text if title else "", tree.to_text()


def main(source: Path, folder: Path) -> None:
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("url", stored=True, tokenizer_name="raw", index_option="basic")
    schema.add_text_field("title", stored=True, tokenizer_name="en_stem")
    schema.add_text_field("text", stored=True, tokenizer_name="en_stem")
    folder.mkdir()
    index = tantivy.Index(schema.build(), str(folder))
    writer = index.writer(_HEAP_BYTES, 1)
    for url, title, text in _pages(source) if source.is_dir() else _lines(source):
        writer.add_document(tantivy.Document(url=url, title=title, text=text))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    print(index.searcher().num_docs)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
