"""Keeping the index up to date: follow the catalogue's feed, and write what the index lacks.

A page is one document, so it changes whole. Its version is the time of its URL's last answer, and a removal
is a tombstone with a version too. So instances can write in any order, and any write can be repeated.
"""

import socket
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import islice

from xxhash import xxh3_64_hexdigest

from checkpoint import Catalog, Page, SegmentSelection, fingerprint, read_pages
from checkpoint.catalog.feed import CursorExpired, cursor_of, feed_since
from checkpoint.catalog.pages import selections_of, stream_selections
from parser.extractors.office import has_office_extra
from parser.extractors.registry import EXTRACTOR_VERSION
from seine.errors import BadInput, Failure
from seine.exports.opensearch.address import IndexAddress
from seine.exports.opensearch.blocks import blocked_pages
from seine.exports.opensearch.bulk import BATCH_DOCUMENTS, Write, held_in, tombstone, write_all
from seine.exports.opensearch.cluster import ClusterClient
from seine.exports.opensearch.documents import MAX_TEXT_CHARS, Rendered, render, unparsed
from seine.exports.opensearch.index import FORMAT, Position, SectionIndex
from seine.exports.opensearch.knowledge import knowledge_of, urls_without_page
from seine.exports.rendering import render_in_workers
from seine.exports.selection import PROBLEMS_SHOWN, Selection
from seine.settings import environment, load_settings
from seine.terminal import Progress, count, log

ADDRESS_VARIABLE = "SEINE_OPENSEARCH"
_MAX_OWED = 10_000  # with more pages to try again, the position stays where it is
_UNPARSED = "unparsed"  # a key that no page has, so the next full comparison reads it again


def export(selection: Selection, out: str | None, private: bool = False) -> int:
    """Returns how many pages were new or had changed."""
    if not (url := out or environment(selection.folders[0]).get(ADDRESS_VARIABLE)):
        raise BadInput(
            f"give the address of OpenSearch, such as http://localhost:9200, or set {ADDRESS_VARIABLE}"
        )
    address = IndexAddress.parse(url)
    with closing(ClusterClient(address)) as cluster, Catalog(selection.logs, selection.on_damage) as catalog:
        selection.require_match(selection.knows_site(catalog))
        with Progress() as progress:
            mirror = _Mirror(selection, catalog, SectionIndex(cluster), private, progress)
            mirror.run()
    notes = {
        f", and removed {mirror.removed:,}": mirror.removed,
        f"; left out {count(mirror.left_out, 'private page')}, which --private exports": mirror.left_out,
        f"; cut {count(mirror.cut, 'page')} at {MAX_TEXT_CHARS:,} characters": mirror.cut,
    }
    selection.account = "".join(note for note, applies in notes.items() if applies)
    if mirror.refused:
        raise Failure(
            f"{address} refused {count(mirror.refused, 'page')}, and took {mirror.written:,}: "
            "the next export tries them again"
        )
    return mirror.written


class _Mirror:
    def __init__(
        self, selection: Selection, catalog: Catalog, index: SectionIndex, private: bool, progress: Progress
    ) -> None:
        self._selection, self._catalog, self._index = selection, catalog, index
        self._private, self._progress = private, progress
        self._excluded = ", ".join(load_settings(selection.folders[0]).exclude_selectors)
        folders = sorted(str(folder.root.resolve()) for folder in selection.folders)
        self._writer = _hash(socket.gethostname(), folders, sorted(selection.sites))
        self._reading = _hash(FORMAT, EXTRACTOR_VERSION, self._excluded)
        self._basis = _hash(index.uuid, self._reading, private, has_office_extra())
        self._owed: set[int] = set()
        self._compared = self.written = self.removed = self.left_out = self.cut = self.refused = 0

    def run(self) -> None:
        for removals in blocked_pages(self._index, self._catalog, self._writer, self._selection.overlaps):
            self._write(removals)
        catalog, position = self._catalog, self._index.position_of(self._writer)
        try:
            if not position or position.basis != self._basis:
                raise CursorExpired
            batches = feed_since(catalog, position.cursor)
        except CursorExpired:
            cursor = cursor_of(catalog)
            self._apply(stream_selections(catalog, self._selection.covers), urls_without_page(catalog))
            self._save(cursor)
        else:
            if position.owed:
                self._apply(selections_of(catalog, position.owed), position.owed)
                self._save(position.cursor)
            for batch in batches:
                self._apply(batch.pages, batch.gone.tolist())
                self._save(batch.cursor)
        self._index.refresh()

    def _save(self, cursor: str) -> None:
        if len(self._owed) <= _MAX_OWED:
            self._index.save(self._writer, Position(self._basis, cursor, sorted(self._owed)))

    def _apply(self, parts: Iterable[SegmentSelection], gone: Iterable[int]) -> None:
        self._write(self._removals(iter(gone)))
        self._write(self._documents(parts))

    def _write(self, writes: Iterable[Write]) -> None:
        for write, refusal in write_all(self._index, writes):
            if refusal:
                self._owe(write.fingerprint)
                self.refused += 1
                if self.refused <= PROBLEMS_SHOWN:
                    log.warning(f"OpenSearch refused {write.url}: {refusal}")
            else:
                self.written += bool(write.url)
                self.removed += write.removes
            self._show_progress()

    def _owe(self, key: int) -> None:
        if len(self._owed) <= _MAX_OWED:
            self._owed.add(key)

    def _show_progress(self) -> None:
        if self._selection.shows_progress:
            self._progress.show(f"compared {self._compared:,} pages, exported {self.written:,}")

    def _removals(self, gone: Iterator[int]) -> Iterator[Write]:
        while keys := list(islice(gone, BATCH_DOCUMENTS)):
            known = {
                key: each
                for key, each in knowledge_of(self._catalog, keys).items()
                if (each.is_gone or each.is_dropped) and self._selection.covers(each.host)
            }
            held = held_in(self._index, list(known))
            for key, each in known.items():
                if not (has := held.get(key)):
                    if each.is_gone and each.was_page:  # another instance may yet send an older page
                        yield tombstone(key, each.version, removes=False)
                elif (each.is_gone or has.writer == self._writer) and (has.key or has.version < each.changed):
                    yield tombstone(key, each.version, removes=bool(has.key))

    def _documents(self, parts: Iterable[SegmentSelection]) -> Iterator[Write]:
        """Pages stream through the workers, and their versions and keys wait beside them, in order."""
        waiting = deque[tuple[str, Write, str]]()

        def pages() -> Iterator[Page]:
            for part in parts:
                wanted: dict[int, tuple[Write, str]] = {}
                starts = range(0, len(part), BATCH_DOCUMENTS)
                places = [place for start in starts for place in self._lacking(part, start, wanted)]
                for page in read_pages(part.take(places), self._selection.on_damage) if places else ():
                    waiting.append((page.url, *wanted.pop(fingerprint(page.url))))
                    yield page
                for key in wanted:  # damaged
                    self._owe(key)

        read, workers = partial(render, excluded=self._excluded), self._selection.workers
        for rendered in (
            render_in_workers(pages(), read, _crashed, workers) if workers else map(read, pages())
        ):
            yield self._document(rendered, *waiting.popleft())

    def _lacking(self, part: SegmentSelection, start: int, wanted: dict[int, tuple[Write, str]]) -> list[int]:
        """The places of those pages in a batch that must be read. Private ones are removed at once."""
        some = part.take(slice(start, start + BATCH_DOCUMENTS))
        known = knowledge_of(self._catalog, keys := some.fingerprints.tolist())
        held = held_in(self._index, [key for key in keys if self._selection.covers(known[key].host)])
        places, withdrawn = [], []
        rows = zip(keys, some.versions.tolist(), some.label_keys.tolist(), strict=True)
        for place, (key, content, labels) in enumerate(rows, start):
            if not self._selection.covers((each := known[key]).host):
                continue
            is_left_out = some.labels[labels].private and not self._private
            self.left_out += is_left_out
            page_key, has = "" if is_left_out else _hash(content, self._reading), held.get(key)
            if has and (has.version > each.version or (has.key == page_key and has.version >= each.changed)):
                continue
            removal = tombstone(key, each.version, removes=bool(has and has.key))
            if is_left_out:
                withdrawn.append(removal)
            else:
                wanted[key] = removal, page_key
                places.append(place)
        self._compared += len(keys)
        self._show_progress()
        self._write(withdrawn)
        return places

    def _document(self, rendered: Rendered, url: str, removal: Write, key: str) -> Write:
        if rendered.fields is None:
            return removal
        self._selection.note_unparsed(rendered.problem)
        self.cut += rendered.is_cut
        marks = (_UNPARSED if rendered.problem else key).encode(), self._writer.encode(), time.time() * 1000
        source = b'{"key":"%b","writer":"%b","exported":%d,' % marks + rendered.fields[1:]
        return Write(removal.fingerprint, removal.version, source, url)


def _crashed(page: Page) -> Rendered:
    return unparsed(page, "it crashes the parser's process")


def _hash(*parts: object) -> str:
    return xxh3_64_hexdigest(ascii(parts).encode())
