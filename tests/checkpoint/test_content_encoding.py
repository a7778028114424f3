"""Bodies that are several compressed streams."""

import gzip
import random
import tracemalloc
import zlib

import pytest
import zstandard

from checkpoint.content_encoding import DecodingError, decode

UNSIZED = zstandard.ZstdCompressor(write_content_size=False).compress


@pytest.mark.parametrize(
    ("coding", "compress"), [("gzip", gzip.compress), ("zstd", zstandard.compress), ("zstd", UNSIZED)]
)
def test_streams_are_joined_up_to_the_cap_and_a_cut_one_is_refused(coding, compress):
    rng = random.Random(1)
    for _ in range(40):
        parts = [rng.randbytes(rng.choice([0, 9, 4070, 9000])) * rng.choice([1, 5]) for _ in range(4)]
        whole, served = b"".join(parts), b"".join(map(compress, parts))
        assert decode(served + rng.choice([b"", b"\r\n"]), coding) == whole
        cap = len(served) + rng.randrange(20_000)
        assert decode(served, coding, cap) == whole[: cap + 1]
        with pytest.raises(DecodingError, match="cut short"):
            decode(served[: -9 if coding == "gzip" else -3], coding)


@pytest.mark.parametrize(
    ("coding", "compress", "size"), [("gzip", gzip.compress, 8), ("deflate", zlib.compress, 4)]
)
def test_a_whole_stream_needs_no_trailer_and_a_cut_one_is_refused_wherever_it_ends(coding, compress, size):
    page = b"<p>ember</p>" * 50
    stream = compress(page)[:-size]
    for length in range(size + 2):
        assert decode(stream + b"x" * length, coding) == page
    for length in range(1, len(stream)):
        with pytest.raises(DecodingError):
            decode(stream[:length], coding)


@pytest.mark.parametrize("flags", range(0, 32, 2))
def test_a_gzip_header_may_have_any_of_its_optional_fields(flags):
    fields = {4: b"\3\0a\0b", 8: b"page.html\0", 16: b"a comment\0", 2: b"\0\0"}
    header = b"\x1f\x8b\x08%c\n\0\0\0\0\3" % flags + b"".join(fields[bit] for bit in fields if flags & bit)
    served = header + gzip.compress(b"ember")[10:]
    assert gzip.decompress(served * 2) == decode(served * 2, "gzip") == b"emberember"


def test_streams_are_taken_up_to_their_limit():
    stream = gzip.compress(b"a")
    assert decode(stream * 100_000, "gzip") == b"a" * 100_000
    with pytest.raises(DecodingError, match="over 100,000 parts"):
        decode(stream * 100_001, "gzip")


@pytest.mark.parametrize("cap", [100_000, 8 << 20])
@pytest.mark.parametrize("declared", [-1, 500 << 20])
def test_a_zstd_bomb_takes_memory_in_proportion_to_the_cap(cap, declared):
    packer = zstandard.ZstdCompressor(1).compressobj(declared)
    bomb = b"".join([*(packer.compress(bytes(1 << 20)) for _ in range(500)), packer.flush()])
    tracemalloc.start()
    try:
        assert len(decode(bomb, "zstd", cap)) == cap + 1
        assert tracemalloc.get_traced_memory()[1] < 4 * cap + (6 << 20)
    finally:
        tracemalloc.stop()
