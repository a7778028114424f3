import numpy as np
import pytest

from indexer.kernels.hash_table import KeyIndex, key_of, keys_of


@pytest.mark.parametrize("count", [0, 1, 5, 4000])
@pytest.mark.parametrize("stride", [1, 1 << 32, -(1 << 50) - 1])
def test_keys_are_found_where_they_first_stand(count, stride):
    keys, wanted = np.random.default_rng(count).integers(-count, count + 1, (2, count)) * stride
    firsts = {key: place for place, key in reversed(list(enumerate(keys.tolist())))}
    places = KeyIndex(keys)
    assert places.firsts.tolist() == [firsts[key] for key in keys.tolist()]
    assert places.of(np.append(wanted, 0)).tolist() == [firsts.get(key, -1) for key in [*wanted.tolist(), 0]]


def test_a_string_has_the_same_key_alone_and_among_others():
    strings = [b"", b"a", b"otter" * 100]
    assert keys_of(strings).tolist() == list(map(key_of, strings))
