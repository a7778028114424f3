"""The log's format: what survives a tear or damage, and which page is current."""

import random
import resource
import signal

import pytest

from checkpoint import (
    Catalog,
    CheckpointError,
    ControlLog,
    EventKind,
    Outcome,
    SegmentWriter,
    current_pages,
    seal_abandoned,
    segments_in,
)
from checkpoint.catalog.diff import diff_generation
from checkpoint.log import frames
from checkpoint.log.records import header_block
from checkpoint.maintenance import compaction
from checkpoint.maintenance.repair import repair
from checkpoint.maintenance.verify import verify
from tests.support.logs import page, visit, write_pages, write_segment

PAGES = {f"http://a.test/{number}": f"<p>page {number}</p>" for number in range(8)}


def bodies(*folders, on_damage=lambda damage: None):
    return {each.url: each.body.decode() for each in current_pages(folders, on_damage)}


def test_a_tail_torn_at_any_byte_is_cut_off_and_is_not_damage(tmp_path):
    segment = write_pages(tmp_path, dict(list(PAGES.items())[:3]))
    whole, ends = segment.log_path.read_bytes(), [end for _, end, _ in segment.records()]
    for length in range(0, len(whole), 3):
        segment.log_path.write_bytes(whole[:length])
        assert seal_abandoned(segment)
        report = verify([tmp_path])
        assert (report.pages, report.damage) == (sum(end <= length for end in ends), [])


def test_a_changed_byte_of_the_records_costs_at_most_one_page_and_is_reported_if_it_does(tmp_path):
    path = write_pages(tmp_path, PAGES).log_path
    whole, rng = path.read_bytes(), random.Random(1)
    for at in rng.sample(range(len(whole)), 150):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ rng.randrange(1, 256)]) + whole[at + 1 :])
        damage = []
        read = bodies(tmp_path, on_damage=damage.append)
        assert read.items() <= PAGES.items()
        assert len(read) == len(PAGES) or (len(read), len(damage)) == (len(PAGES) - 1, 1)


def test_random_wreckage_never_crashes_a_reader_and_repair_leaves_a_sound_log(tmp_path):
    rng = random.Random(2)
    for trial in range(60):
        folder = tmp_path / str(trial)
        segment = write_pages(folder, PAGES)
        for path in (segment.log_path, segment.bodies_path):
            data = bytearray(path.read_bytes())
            start = rng.randrange(len(data))
            data[start : start + rng.randrange(200)] = rng.choice([rng.randbytes, bytes])(rng.randrange(200))
            path.write_bytes(data)
        readable = bodies(folder)
        repair(folder, lambda damage: None)
        assert bodies(folder) == readable and readable.items() <= PAGES.items()
        assert verify([folder]).damage == []


def test_a_wrecked_control_log_keeps_its_sound_events_and_takes_new_ones(tmp_path):
    log, rng = ControlLog(tmp_path), random.Random(3)
    for number in range(10):
        log.record(EventKind.BLOCK, site=f"{number}.test")
    whole = log.path.read_bytes()
    for _ in range(150):
        data, start = bytearray(whole), rng.randrange(len(whole))
        data[start : start + rng.randrange(40)] = rng.choice([rng.randbytes, bytes])(rng.randrange(40))
        log.path.write_bytes(data)
        kept = ControlLog(tmp_path).events
        assert len(kept) >= 8 and all(event in log.events for event in kept)
        ControlLog(tmp_path).record(EventKind.PAUSE)
        *earlier, last = ControlLog(tmp_path).events
        assert (earlier, last.kind) == (kept, EventKind.PAUSE)


def test_a_live_segment_is_read_but_not_sealed_by_others(tmp_path):
    writer = SegmentWriter.create(tmp_path)
    writer.append([page("http://a.test/", "one")])
    assert not seal_abandoned(writer.segment)
    assert bodies(tmp_path) == {"http://a.test/": "one"}
    writer.seal()


def test_a_failed_append_leaves_nothing_behind_and_can_be_repeated(tmp_path):
    writer, batch = SegmentWriter.create(tmp_path), [page(url, body) for url, body in PAGES.items()]
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) is signal.SIG_IGN
    resource.setrlimit(resource.RLIMIT_FSIZE, (400, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            writer.append(batch)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert bodies(tmp_path) == {}
    writer.append(batch)
    writer.seal()
    assert bodies(tmp_path) == PAGES


def test_a_newer_format_is_refused(tmp_path):
    path = write_pages(tmp_path, PAGES).log_path
    path.write_bytes(frames.frame(b"seine-log 0003") + path.read_bytes()[len(frames.HEADER) :])
    with pytest.raises(CheckpointError, match="newer Seine"):
        repair(tmp_path, print)


@pytest.mark.parametrize("seed", range(10))
def test_the_current_pages_agree_with_a_plain_replay_before_and_after_compaction(tmp_path, seed):
    rng, expected = random.Random(seed), {}
    folders = [tmp_path / "0", tmp_path / "1"]
    for generation in range(1, 6):
        batches = [[], []]
        for url in PAGES:
            event = rng.choice(["new", "new", "same", "gone", "failed"])
            if event == "new":
                expected[url] = f"version {rng.randrange(3)}"
                entry = page(url, expected[url])
            elif event == "same" and url in expected:
                entry = visit(url, Outcome.UNCHANGED, digest=page(url, expected[url])[0].digest)
            elif event == "gone":
                expected.pop(url, None)
                entry = visit(url, Outcome.GONE)
            else:
                entry = visit(url, Outcome.SERVER_ERROR)
            batches[rng.randrange(2) if seed % 2 else 0].append(entry)
        for instance, batch in enumerate(batches):
            write_segment(folders[instance], batch, generation, instance)
        assert bodies(*folders) == expected
        compaction.compact(rng.choice(folders), print)
        assert bodies(*folders, *folders) == expected


def test_compaction_drops_blocked_sites_and_their_subdomains(tmp_path):
    write_pages(tmp_path, {"http://a.test/": "a", "http://www.a.test:81/": "b", "http://not-a.test/": "c"})
    ControlLog(tmp_path).record(EventKind.BLOCK, site="a.test")
    assert bodies(tmp_path) == {"http://not-a.test/": "c"}
    assert compaction.compact(tmp_path, print) == 2
    assert [each.url for segment in segments_in([tmp_path]) for each in segment.visits()] == [
        "http://not-a.test/"
    ]


@pytest.mark.parametrize("hop", [None, Outcome.MOVED, Outcome.REDIRECT])
def test_blocking_the_site_that_a_page_moved_to_does_not_bring_the_old_page_back(tmp_path, hop):
    old, via, new = "http://a.test/old", "http://a.test/via", "http://b.test/new"
    write_pages(tmp_path, {old: "old", "http://a.test/away": "stays"})
    batch = [visit(old, Outcome.MOVED, location=via if hop else new), page(new, "new")]
    batch += [visit("http://a.test/away", Outcome.REDIRECT, location=new)]
    write_segment(tmp_path, batch + ([visit(via, hop, location=new)] if hop else []), generation=2)
    assert bodies(tmp_path) == {"http://a.test/away": "stays", new: "new"}
    ControlLog(tmp_path).record(EventKind.BLOCK, site="b.test")
    assert bodies(tmp_path) == {"http://a.test/away": "stays"}
    compaction.compact(tmp_path, print)
    assert bodies(tmp_path) == {"http://a.test/away": "stays"}


@pytest.mark.parametrize("hop", [None, Outcome.MOVED, Outcome.REDIRECT])
def test_compaction_keeps_a_move_that_arrives_in_another_instances_log(tmp_path, hop):
    old, via, new = "http://a.test/old", "http://a.test/via", "http://b.test/new"
    here, there = tmp_path / "0", tmp_path / "1"
    write_pages(here, {old: "old"})
    write_pages(there, {new: "new"}, generation=2, instance=1)
    for generation in range(2, 9):
        batch = [visit(old, Outcome.MOVED, location=via if hop else new)]
        write_segment(here, batch + ([visit(via, hop, location=new)] if hop else []), generation)
    write_segment(here, [visit(old, Outcome.NETWORK_ERROR)], generation=9)
    assert bodies(here, there) == {new: "new"}
    compaction.compact(here, print)
    assert bodies(here, there) == {new: "new"}
    assert [segment.generation for segment in segments_in([here])] == [1, 2, 8, 9]
    write_pages(here, {old: "back"}, generation=10)
    compaction.compact(here, print)
    assert old not in [each.url for segment in segments_in([here])[:-1] for each in segment.visits()]


@pytest.mark.parametrize("instances", [1, 2])
def test_a_page_that_redirects_to_another_instances_host_is_not_unconfirmed(tmp_path, instances):
    site, elsewhere = "http://a.test/", "http://b.test/new"
    ControlLog(tmp_path).record(EventKind.JOINED, instance=0, count=instances)
    write_pages(tmp_path, {site + name: name for name in ("moved", "away", "twice", "stuck")})
    batch = [
        visit(site + "moved", Outcome.MOVED, location=elsewhere),
        visit(site + "away", Outcome.REDIRECT, location=elsewhere),
        visit(site + "twice", Outcome.MOVED, location=site + "moved"),
        visit(site + "stuck", Outcome.MOVED, location="http://down.test/new"),
        visit("http://down.test/", Outcome.NETWORK_ERROR),
    ]
    write_segment(tmp_path, batch, generation=2)
    with Catalog([tmp_path]) as catalog:
        assert diff_generation(catalog, 2).unconfirmed == {"a.test": 1 if instances > 1 else 4}


def test_the_control_log_mends_a_torn_tail_and_keeps_each_event_once(tmp_path):
    first, second = ControlLog(tmp_path), ControlLog(tmp_path)
    first.record(EventKind.PAUSE)
    with first.path.open("ab") as file:
        file.write(frames.frame(b"half written")[:-3])
    second.merge(first.events)
    second.record(EventKind.RESUME)
    damage = []
    assert [event.kind for event in ControlLog(tmp_path, damage.append).events] == ["pause", "resume"]
    assert damage == []


def test_cookies_are_not_among_the_stored_headers():
    raw = b"Server: caf\xe9\nSET-COOKIE:a=b\nProxy-Authentication-Info: c\nVary: Cookie"
    assert header_block(raw) == "Server: café\nVary: Cookie"
