"""Runs: a host's pages are compressed together, and each comes back as it was given."""

import gzip
import io
import random

import pytest
import zstandard

from checkpoint import current_pages, segments_in
from checkpoint.catalog.place import Place
from checkpoint.log import bodies
from checkpoint.log.bodies import MAX_RUN_BYTES, MAX_RUN_PAGES, BodyReader, stored_size
from checkpoint.maintenance.repair import repair, rewrite
from tests.support.logs import page, write_pages, write_segment

TEMPLATE = random.Random(0).randbytes(5000).hex()


def site(pages, hosts="a"):
    return {f"http://{host}.test/{n}": f"{TEMPLATE} page {n}" for n in range(pages) for host in hosts}


def read(folder):
    return {each.url: each.body.decode() for each in current_pages([folder], lambda damage: None)}


class CountedFile(io.BytesIO):
    def __init__(self, data):
        super().__init__(data)
        self.seeks = []

    def seek(self, offset):
        self.seeks.append(offset)
        return super().seek(offset)


@pytest.mark.parametrize("seed", range(10))
def test_any_bodies_come_back_in_order_and_one_by_one(tmp_path, seed, monkeypatch):
    rng, given, batch = random.Random(seed), {}, []
    monkeypatch.setattr(bodies, "_MAX_KEPT_BYTES", rng.choice([0, MAX_RUN_BYTES, 32 * MAX_RUN_BYTES]))
    for number in range(rng.randrange(1, 150)):
        size = rng.choices([0, 1, 900, MAX_RUN_BYTES // 3, MAX_RUN_BYTES + 1], [9, 9, 30, 3, 1])[0]
        given[url := f"http://{rng.choice('abc')}.test/{number}"] = body = rng.randbytes(size)
        visit, _ = page(url, body)
        is_coded = rng.random() < 0.2
        batch.append((visit._replace(coding="gzip"), gzip.compress(body, 1)) if is_coded else (visit, body))
    segment = write_segment(tmp_path, batch)
    assert {each.url: each.body for each in current_pages([tmp_path], pytest.fail)} == given
    assert {each.url: Place(segment, at).page().body for at, _, each in segment.records()} == given
    shares = sum(map(stored_size, segment.visits()))
    assert 0 <= segment.bodies_path.stat().st_size - shares <= 20 * len(given)


def test_a_template_is_stored_once_a_run_and_each_run_is_read_once(tmp_path):
    segment = write_pages(tmp_path, site(2 * MAX_RUN_PAGES, hosts="abc"))
    assert segment.bodies_path.stat().st_size < 6 * len(TEMPLATE)
    reader = BodyReader(file := CountedFile(segment.bodies_path.read_bytes()))
    assert all(map(reader.read, segment.visits()))
    assert file.seeks == sorted(set(file.seeks)) and len(file.seeks) == 6


def test_a_run_of_large_pages_ends_at_its_size(tmp_path):
    segment = write_pages(tmp_path, dict.fromkeys(site(6), bytes(MAX_RUN_BYTES // 2)))
    assert len({visit.body_at[0] for visit in segment.visits()}) == 3


def test_a_changed_byte_costs_one_run_whose_pages_are_all_reported(tmp_path):
    pages, rng = site(MAX_RUN_PAGES + 3, hosts="ab"), random.Random(1)
    for trial in range(12):
        path = write_pages(folder := tmp_path / str(trial), pages).bodies_path
        data, damage = bytearray(path.read_bytes()), []
        data[rng.randrange(len(data))] ^= rng.randrange(1, 256)
        path.write_bytes(data)
        left = read(folder)
        lost = pages.keys() - left.keys()
        assert left.items() <= pages.items() and len(lost) in (3, MAX_RUN_PAGES)
        repair(folder, damage.append)
        assert {each.url for each in damage} == lost and read(folder) == left


def test_a_page_that_a_rewrite_drops_leaves_no_text_in_its_run(tmp_path):
    segment = write_pages(tmp_path, site(3) | {"http://a.test/secret": "withdrawn"})
    rewrite(segment, lambda _, visit: None if visit.url.endswith("secret") else visit)
    assert read(tmp_path) == site(3)
    with zstandard.open(segments_in([tmp_path])[0].bodies_path) as file:
        assert file.read().decode() == "".join(site(3).values())
