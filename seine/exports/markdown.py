"""Markdown export: a file with YAML front matter for each page, and an llms.txt."""

from contextlib import closing
from typing import NamedTuple

from checkpoint.parsed.page import ParsedPage
from checkpoint.parsed.views import View
from parser import host_of
from seine.exports.file_names import FileNames
from seine.exports.llms_txt import LLMS_TXT, LlmsTxt, lists_every_file
from seine.exports.output import folder_output, json_bytes
from seine.exports.scratch import located_visits
from seine.exports.selection import Selection, any_private

_FIELDS = ("url", "title", "description", "language", "published", "time")
_VIEWS = View.MARKDOWN | View.LANGUAGE | View.PUBLISHED


class _File(NamedTuple):
    url: str
    title: str
    note: str
    content: bytes


def export(selection: Selection, out: str | None) -> int:
    parts, written = selection.locate(), 0
    with (
        folder_output(out, any_private(parts), lists_every_file) as create,
        closing(FileNames((visit.url, ".md") for _, _, visit in located_visits(parts))) as names,
        closing(LlmsTxt()) as listing,
    ):
        for url, title, note, content in selection.map_parsed(_file, parts, _VIEWS):
            with create(path := names.path_of(url)) as file:
                file.write(content)
            listing.add(host_of(url), path, title or url, note)
            written += 1
        with create(LLMS_TXT) as file:
            listing.write(file)
    return written


def _file(page: ParsedPage) -> _File:
    """Each value is JSON on one line, which is YAML too."""
    fields = {name: value for name in _FIELDS if (value := getattr(page, name))} | page.label_fields()
    matter = b"".join([b"%s: %s\n" % (name.encode(), json_bytes(value)) for name, value in fields.items()])
    content = b"---\n%s---\n\n%s" % (matter, page.markdown.encode(errors="replace"))
    return _File(page.url, page.title, page.description[: fields.get("max_snippet")], content)
