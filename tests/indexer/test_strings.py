import random

import pytest

from indexer.codec.compressed_strings import BlockStore, Strings, pack_strings
from indexer.codec.container import SectionFile, pack_sections
from indexer.codec.front_coding import FrontCodedStrings, pack_front_coded
from indexer.kernels.string_sort import sort_lines


@pytest.mark.parametrize("frame", [7, 1024, 1 << 20])
@pytest.mark.parametrize("alphabet", [["a"], ["oak ", "elm ", "fir\n"], ["é", "猫", "x", "🐟"]])
def test_strings_come_back_singly_and_in_runs_with_or_without_a_trained_dictionary(frame, alphabet):
    rng = random.Random(0)
    count = 50 if frame == 7 else 3000
    given = ["".join(rng.choices(alphabet, k=rng.choice([0, 3, 400]))) for _ in range(count)]
    strings = Strings(SectionFile(pack_sections(pack_strings("s", given, frame))), "s")
    assert strings.all() == given
    assert strings.between(10, 40) == given[10:40] and strings.between(5, 5) == []
    assert [strings[number] for number in range(50)] == given[:50]


def test_a_frame_that_is_read_often_outlasts_those_that_are_read_once(monkeypatch):
    unpacked, unpack = [], BlockStore._unpack
    monkeypatch.setattr("indexer.codec.compressed_strings._MAX_RECENT", 4)
    monkeypatch.setattr(
        BlockStore, "_unpack", lambda self, frame: unpacked.append(frame) or unpack(self, frame)
    )
    given = [f"{number:08}" for number in range(20)]
    strings = Strings(SectionFile(pack_sections(pack_strings("s", given, 8))), "s")
    for number in [*range(1, 20), 1]:
        assert (strings[0], strings[number]) == (given[0], given[number])
    assert unpacked == [*range(20), 1]


def similar_strings(seed, count):
    """Each keeps some of the one before, as sorted words and a site's addresses do."""
    rng, strings = random.Random(seed), [""]
    for _ in range(count):
        kept = strings[-1][: rng.choice([0, 3, 7, 8, 9, 400, 400, 400])]
        strings.append(kept + "".join(rng.choices("ab/éè猫", k=rng.choice([0, 1, 2, 90]))))
    return strings[1:]


@pytest.mark.parametrize("count", [0, 1, 2, 3000])
def test_labels_come_back_singly_and_all_at_once(count):
    given = similar_strings(count, count)
    labels = FrontCodedStrings(
        SectionFile(pack_sections(pack_front_coded("s", list(map(str.encode, given))), (".packed",))), "s"
    )
    assert labels.all() == [labels[number] for number in range(count)] == given


def test_addresses_of_one_site_take_little_more_than_their_differences():
    urls = [b"https://site.test/a/long/folder/%d/page-%d" % (n // 100, n) for n in range(1000)]
    assert len(pack_front_coded("s", urls)["s.packed"]) < 5 * len(urls)


@pytest.mark.parametrize("count", [0, 1, 2, 3000])
def test_lines_sort_as_python_sorts_them(count):
    given = list(dict.fromkeys(similar_strings(count, count)))
    lines, places = sort_lines("".join(line + "\n" for line in given).encode())
    ordered = lines.decode().split("\n")[:-1]
    assert ordered == sorted(given)
    assert [ordered[place] for place in places] == given
