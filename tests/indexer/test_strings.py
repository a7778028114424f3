import random

import pytest

from indexer.sections import Sections, pack_sections
from indexer.strings import Strings, pack_strings


@pytest.mark.parametrize("frame", [0, 7, 1024, 1 << 20])
@pytest.mark.parametrize("alphabet", [["a"], ["oak ", "elm ", "fir\n"], ["é", "猫", "x", "🐟"]])
def test_strings_come_back_singly_and_in_runs_with_or_without_a_trained_dictionary(frame, alphabet):
    rng = random.Random(0)
    count = 50 if frame == 7 else 3000
    given = ["".join(rng.choices(alphabet, k=rng.choice([0, 3, 400]))) for _ in range(count)]
    strings = Strings(Sections(pack_sections(pack_strings("s", given, frame))), "s", framed=bool(frame))
    assert strings.all() == given
    assert strings.between(10, 40) == given[10:40] and strings.between(5, 5) == []
    assert [strings[number] for number in range(50)] == given[:50]
