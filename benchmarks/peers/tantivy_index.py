"""tantivy indexing on one thread, with stemming and positions. It prints the number of pages.

It stores and indexes each page's URL, title and text. Its store is LZ4, the only codec in the wheel, where
Seine's is zstd. Unlike Seine it keeps no links, headings, words of the URL or parts of identifiers, and finds
no copies or boilerplate.
"""

import json
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tantivy

HEAP_BYTES = 500_000_000  # about what one of Seine's workers uses; more is no faster
_ONE_SEGMENT_HEAP_BYTES = 4_000_000_000  # the binding has no call that merges segments


def _lines(path: Path) -> Iterator[str]:
    with path.open("rb", buffering=1 << 20) as file:
        yield from map(bytes.decode, file)


@contextmanager
def writing(folder: Path, schema: tantivy.SchemaBuilder, heap_bytes: int) -> Iterator[tantivy.IndexWriter]:
    folder.mkdir()
    tantivy.Index(schema.build(), str(folder))
    # On one core a thread for compression only adds switches. The binding has no argument for this setting.
    meta = json.loads((folder / "meta.json").read_text())
    meta["index_settings"]["docstore_compress_dedicated_thread"] = False
    (folder / "meta.json").write_text(json.dumps(meta))
    writer = tantivy.Index.open(str(folder)).writer(heap_bytes, 1)
    yield writer
    writer.commit()
    writer.wait_merging_threads()


def _index_and_store(source: Path, folder: Path) -> None:
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("url", stored=True, tokenizer_name="raw", index_option="basic")
    schema.add_text_field("title", stored=True, tokenizer_name="en_stem")
    schema.add_text_field("text", stored=True, tokenizer_name="en_stem")
    with writing(folder, schema, HEAP_BYTES) as writer:
        for line in _lines(source):
            writer.add_json(line)


def _index_for_search(source: Path, folder: Path) -> None:
    """In a single segment, documents are numbered in the order of their arrival, as the table's lines are."""
    schema, urls = tantivy.SchemaBuilder(), []
    schema.add_text_field("text", tokenizer_name="en_stem")
    with writing(folder, schema, _ONE_SEGMENT_HEAP_BYTES) as writer:
        for record in map(json.loads, _lines(source)):
            urls.append(record["url"].replace(" ", "%20"))
            writer.add_document(tantivy.Document(text=[record["title"], record["text"]]))
    if (segments := tantivy.Index.open(str(folder)).searcher().num_segments) != 1:
        raise SystemExit(f"the index has {segments} segments, and the table of URLs needs one")
    (folder / "urls.txt").write_text("\n".join(urls), encoding="utf-8")


def main() -> None:
    parser = ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("source", type=Path, help="JSON Lines")
    parser.add_argument("index", type=Path, help="a new folder")
    parser.add_argument(
        "--for-search",
        action="store_true",
        help="index JSON Lines for tantivy_search.py: one segment, one field, no store, and a table of URLs",
    )
    options = parser.parse_args()
    (_index_for_search if options.for_search else _index_and_store)(options.source, options.index)
    print(tantivy.Index.open(str(options.index)).searcher().num_docs)


if __name__ == "__main__":
    main()
