"""A plain tantivy index of sections, cut where Seine's parser cuts them. Every word must be in some field."""

import re
from collections.abc import Iterable
from pathlib import Path

import tantivy

from indexer import Document, Heading

_WEIGHTS = {"heading": 2.0, "context": 1.5, "body": 0.4}


class SectionIndex:
    def __init__(self, folder: Path, pages: Iterable[Document]) -> None:
        schema = tantivy.SchemaBuilder()
        for field in _WEIGHTS:
            schema.add_text_field(field, tokenizer_name="en_stem")
        schema.add_text_field("link", stored=True, tokenizer_name="raw")
        self._index = tantivy.Index(schema.build(), str(folder))
        writer = self._index.writer(num_threads=1)
        for page in pages:
            above, site = list[Heading](), page.url.split("/")[2]
            ends = [*(heading.offset for heading in page.headings), len(page.text)]
            for heading, end in zip((Heading(page.title, "", 0, 0), *page.headings), ends, strict=True):
                above = [*(outer for outer in above if outer.level < heading.level), heading]
                context = " ".join([site, *(outer.text for outer in above[:-1]), heading.anchor])
                fields = {
                    "heading": heading.text,
                    "context": context,
                    "body": page.text[heading.offset : end],
                }
                writer.add_document(tantivy.Document(link=f"{page.url}#{heading.anchor}", **fields))
        writer.commit()
        writer.wait_merging_threads()
        self._index.reload()

    def first_link(self, query: str) -> str:
        words, searcher = (
            " ".join(f'+"{word}"' for word in re.findall(r"_*[^\W_]\w*", query)),
            self._index.searcher(),
        )
        hits = searcher.search(self._index.parse_query(words, list(_WEIGHTS), field_boosts=_WEIGHTS), 1).hits
        return str(searcher.doc(hits[0][1])["link"][0]) if hits else ""
