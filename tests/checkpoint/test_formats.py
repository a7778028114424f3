"""Logs from the first release and from a later one. Their bytes are written here, without the product."""

import io
import struct
import time
import zlib

import msgpack
import pytest
import zstandard

from checkpoint import (
    ControlLog,
    EventKind,
    HostPoliteness,
    Outcome,
    Segment,
    Visit,
    current_pages,
    seal_abandoned,
    segments_in,
)
from checkpoint.log.frames import HEADER, read_frames
from checkpoint.log.records import pack, unpack
from checkpoint.maintenance.compaction import compact
from checkpoint.maintenance.offload import Uploader, pull
from checkpoint.maintenance.repair import repair
from checkpoint.maintenance.verify import verify
from checkpoint.remote.object_store import ObjectStore
from tests.support.logs import page, write_pages

PAGES = {f"http://a.test/{name}": name for name in ("one", "two", "three")}
ONE, TWO, THREE = PAGES
HOST = HostPoliteness("a.test", 2.0, 1e9)
FORMAT_1_FIELDS = 21
LATER_FIELDS = [{1: "a map with a number as its key"}, b"more"]


def framed(payload):
    return struct.pack("<4sII", b"\xff\xfeSN", len(payload), zlib.crc32(payload)) + payload


def tagged(tag, fields):
    return bytes([tag, len(fields)]) + b"".join(map(msgpack.packb, fields))


def write_by_hand(folder, version, visit_payload, other_payloads, sealed=True):
    folder.mkdir(parents=True, exist_ok=True)
    segment = Segment.named("g0001-1-i0-w0-ab-r0", folder)
    payloads, bodies = [b"seine-log %04d" % version, *other_payloads], b""
    for url, text in PAGES.items():
        visit, body = page(url, text, links=["http://a.test/unvisited"])
        body = zstandard.compress(body)
        payloads.append(visit_payload(visit._replace(body_at=(len(bodies), len(body), zlib.crc32(body)))))
        bodies += body
    if sealed:
        payloads.append(struct.pack("<4sQQ", b"\xc1end", len(bodies), 1000))
    segment.log_path.write_bytes(b"".join(map(framed, payloads)))
    segment.bodies_path.write_bytes(bodies)
    return segment


def write_format_1(folder, sealed=True):
    hosts = [msgpack.packb(HOST[:3])]
    return write_by_hand(folder, 1, lambda visit: msgpack.packb(visit[:FORMAT_1_FIELDS]), hosts, sealed)


def event_file(version, kind, **data):
    return framed(b"seine-log %04d" % version) + framed(msgpack.packb([time.time(), "id", kind, data]))


def read(folder):
    return {each.url: each.body.decode() for each in current_pages([folder])}


def flip(path, at):
    data = bytearray(path.read_bytes())
    data[at] ^= 0xFF
    path.write_bytes(data)


def records(folder):
    """Without the places of their bodies, which a rewrite changes."""
    found = [record for segment in segments_in([folder]) for _, _, record in segment.records()]
    return [each._replace(body_at=()) if isinstance(each, Visit) else each for each in found]


def test_records_have_the_documented_bytes():
    visit = page(ONE, "one")[0]
    assert (pack(visit), pack(HOST)) == (tagged(1, visit), tagged(2, HOST))
    assert (unpack(tagged(1, visit)), unpack(tagged(2, HOST))) == (visit, HOST)


def test_fields_that_a_record_lacks_have_their_defaults():
    assert unpack(tagged(1, [ONE, 7, "gone", 1.5])) == Visit(ONE, 7, Outcome.GONE, 1.5)


def test_format_1_is_read_whole(tmp_path):
    write_format_1(tmp_path)
    assert read(tmp_path) == PAGES and verify([tmp_path]).damage == []
    assert [type(record) for record in records(tmp_path)] == [HostPoliteness, Visit, Visit, Visit]


def test_a_torn_format_1_segment_is_sealed(tmp_path):
    segment = write_format_1(tmp_path, sealed=False)
    segment.log_path.write_bytes(segment.log_path.read_bytes()[:-5])
    assert seal_abandoned(segment) and verify([tmp_path]).damage == []
    assert list(read(tmp_path)) == [ONE, TWO]


@pytest.mark.parametrize("write", [write_format_1, lambda folder: write_pages(folder, PAGES)])
def test_a_damaged_header_costs_no_record(tmp_path, write):
    segment, damage = write(tmp_path), []
    before = records(tmp_path)
    flip(segment.log_path, len(HEADER) - 1)
    assert records(tmp_path) == before
    repair(tmp_path, damage.append)
    assert [each.offset for each in damage] == [0]
    assert (records(tmp_path), read(tmp_path), verify([tmp_path]).damage) == (before, PAGES, [])


def test_a_folder_of_both_formats_is_repaired_and_compacted(tmp_path):
    old = write_format_1(tmp_path)
    write_pages(tmp_path, {TWO: "new"}, generation=2)
    assert read(tmp_path) == PAGES | {TWO: "new"}
    flip(old.bodies_path, 0)
    compact(tmp_path, print)
    assert read(tmp_path) == {TWO: "new", THREE: "three"} and verify([tmp_path]).damage == []


def test_a_format_1_control_log_takes_new_events_and_the_new_header(tmp_path):
    (path := tmp_path / "control.events").write_bytes(event_file(1, "block", site="a.test"))
    ControlLog(tmp_path).record(EventKind.PAUSE)
    assert [event.kind for event in ControlLog(tmp_path, pytest.fail).events] == ["block", "pause"]
    assert path.read_bytes().startswith(framed(b"seine-log 0002"))


def test_format_1_is_pulled_from_a_store(tmp_path):
    store = ObjectStore.at((tmp_path / "store").as_uri(), tmp_path)
    write_format_1(tmp_path / "store/pages")
    store.put("events/id", io.BytesIO(event_file(1, "pause")))
    assert pull(store, pages := tmp_path / "copy/pages") == 1
    assert read(pages) == PAGES and ControlLog(pages).ids == {"id"}


def test_later_types_and_fields_are_skipped_and_outlive_repair_and_compaction(tmp_path):
    unknown = tagged(9, ["a later type", {2: 3}])
    segment = write_by_hand(tmp_path, 2, lambda visit: tagged(1, [*visit, *LATER_FIELDS]), [unknown])
    assert read(tmp_path) == PAGES and [record.url for record in records(tmp_path)] == list(PAGES)
    flip(segment.bodies_path, 0)  # so the other bodies move
    write_pages(tmp_path, {TWO: "new"}, generation=2)
    compact(tmp_path, print)
    assert read(tmp_path) == {TWO: "new", THREE: "three"}
    revised = segments_in([tmp_path])[0]
    assert (revised.revision, [each.outcome for each in revised.visits()]) == (2, ["superseded", "page"])
    first, *visits = (each for _, _, each in read_frames(revised.log_path, 0, revised.sealed_end(), print))
    assert first == unknown
    assert all(each.endswith(tagged(1, LATER_FIELDS)[2:]) for each in visits)


def test_a_later_kind_of_event_is_passed_on(tmp_path):
    (pages := tmp_path / "crawl/pages").mkdir(parents=True)
    (pages / "control.events").write_bytes(event_file(2, "hold", site="a.test"))
    write_pages(pages, PAGES)
    store = ObjectStore.at((tmp_path / "store").as_uri(), tmp_path)
    Uploader(pages, store).push()
    pull(store, copy := tmp_path / "copy/pages")
    assert [event[2:] for event in ControlLog(copy).events] == [("hold", {"site": "a.test"})]
    assert read(copy) == PAGES
