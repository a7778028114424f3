"""Chunk writer: serialises a `DocumentBuffer` into sections."""

import numpy as np

from indexer.analysis.analyzer import Analyzer
from indexer.analysis.vocabulary import Vocabulary
from indexer.chunk.buffer import DocumentBuffer
from indexer.chunk.content_lines import content_sections
from indexer.chunk.inverter import LIST_SECTIONS, PARTS, TokenizedText, invert, tokenize
from indexer.chunk.minhash import hash_runs, sketch_runs
from indexer.chunk.reader import MARK_EVERY
from indexer.chunk.structure import (
    heading_sections,
    line_sections,
    menu_sections,
    outer_lines,
    word_ranges,
    words_in,
)
from indexer.chunk.url_keys import fingerprints_of
from indexer.codec.block_table import pack_blocks
from indexer.codec.compressed_strings import pack_frames, pack_strings
from indexer.codec.container import pack_sections
from indexer.codec.fact_table import pack_facts
from indexer.codec.front_coding import pack_front_coded
from indexer.codec.link_table import pack_links
from indexer.codec.restriction_table import pack_restrictions
from indexer.kernels.arrays import Array, Flags, Int32s, array_of
from parser.extractors.registry import EXTRACTOR_VERSION

_SMALL_FRAME = 1024  # for strings that a query fetches one at a time
_MAPPED = (*LIST_SECTIONS, "items", "body_keys", "url_keys", ".packed")


def _address_sections(buffer: DocumentBuffer) -> dict[str, Array]:
    return {
        **pack_front_coded("urls", buffer.urls),
        "url_keys": fingerprints_of(map(bytes.decode, buffer.urls)),
        **pack_strings("paths", buffer.paths, _SMALL_FRAME),
        **pack_strings("canonicals", buffer.canonicals),
        **pack_strings("site_names", list(buffer.site_numbers)),
        "sites": array_of(buffer.sites, np.int32),
        "url_depths": np.clip(array_of(buffer.url_depths, np.int64), 0, 255).astype(np.uint8),
    }


def _structure_sections(words: TokenizedText, buffer: DocumentBuffer) -> tuple[dict[str, Array], Flags]:
    heading_counts, heading_edges = (array_of(column, np.int64) for column in buffer.heading_edges)
    landmark_counts, landmarks = (array_of(column, np.int64) for column in buffer.landmark_edges)
    headings = word_ranges(words, heading_counts, heading_edges)
    in_heading = words_in(words, headings)
    sections = heading_sections(words, heading_counts, heading_edges, headings, in_heading)
    is_html = array_of(buffer.is_html, np.bool_)
    in_landmark = words_in(words, word_ranges(words, landmark_counts, landmarks))
    lines = outer_lines(words, is_html, in_landmark)
    sections |= line_sections(lines, len(is_html), in_landmark, in_heading)
    sections |= menu_sections(words, lines, headings, in_landmark, in_heading)
    sections |= pack_strings("headings", buffer.headings, _SMALL_FRAME)
    sections["heading_levels"] = array_of(buffer.heading_levels, np.int64).clip(0, 255).astype(np.uint8)
    sections |= pack_blocks(buffer.blocks, buffer.mains, buffer.marked_content)
    sections |= content_sections(words, sections)
    sections["chrome_counts"] = np.where(is_html, landmark_counts, -1).astype(np.int32)
    sections["chrome"] = landmarks.astype(np.uint32)
    return sections, in_heading


def _duplicate_sections(words: TokenizedText) -> dict[str, Array]:
    titles, bodies, ends = (words.firsts[part:-1:PARTS] for part in range(3))
    numbers, keys = words.numbers, words.vocabulary.keys
    return {
        "title_keys": hash_runs(numbers, keys, titles, bodies),
        "body_keys": hash_runs(numbers, keys, bodies, ends),
        "sketches": sketch_runs(numbers, keys, bodies, ends),
    }


def _form_sections(vocabulary: Vocabulary, term_pages: Int32s) -> dict[str, Array]:
    pages = np.minimum(vocabulary.form_counts, term_pages[vocabulary.form_terms])
    return {
        "forms": np.frombuffer(b"\n" + vocabulary.forms, np.uint8),
        "form_bits": vocabulary.form_bits,
        "form_pages": pages.astype(np.uint32),
    }


def _stored_sections(words: TokenizedText, buffer: DocumentBuffer) -> dict[str, Array]:
    return {
        **pack_frames("text", words.data),
        **pack_front_coded("titles", buffer.titles),
        "bounds": words.bounds.astype(np.uint32),
        "firsts": words.firsts.astype(np.uint32),
        "marks": np.append(words.spans[::MARK_EVERY, 0], words.bounds[-1]).astype(np.uint32),
        "times": array_of(buffer.times, np.float64),
        "items": array_of(buffer.items, np.int64),
        "item_of": array_of(buffer.item_of, np.int32),
    }


def pack_chunk(buffer: DocumentBuffer, analyzer: Analyzer, excluded: str = "") -> bytes:
    """`excluded` is the selector that its pages were read with."""
    buffer.flush()
    words = tokenize(buffer.text, buffer.part_sizes, analyzer, buffer.other_languages)
    sections, in_heading = _structure_sections(words, buffer)
    lists, term_pages = invert(words, in_heading)
    sections |= lists
    sections |= _form_sections(words.vocabulary, term_pages)
    sections |= _stored_sections(words, buffer)
    sections |= _address_sections(buffer)
    sections |= pack_links(buffer.link_numbers, *buffer.links)
    sections |= _duplicate_sections(words)
    sections |= pack_facts(buffer.kinds, buffer.languages, buffer.published, buffer.has_exclusions)
    restricted = pack_restrictions(buffer.restrictions)
    sections |= restricted
    notes = {
        "language": analyzer.language,
        "extractors": EXTRACTOR_VERSION,
        "excluded": excluded,
        "documents": len(buffer.urls),
        "set_aside": list(buffer.skipped.items()),
        "private": bool(restricted) and any(each.private for each in buffer.restrictions),
    }
    return pack_sections(sections, _MAPPED, **notes)
