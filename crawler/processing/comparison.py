"""Change detection on the document model, for a page whose bytes differ from the stored ones.

Whatever cannot be compared counts as changed.
"""

from typing import NamedTuple

from crawler.http.response import Response
from crawler.processing.earlier_pages import EarlierPages
from crawler.task import CrawlTask
from parser import (
    TEXT_KINDS,
    TEXT_ONLY,
    Content,
    ExtractOptions,
    MediaKind,
    SelectorTree,
    extract,
    text_signature,
)

_MAX_COMPARED_BYTES = 8_000_000  # two extractions of more would hold up a worker's other hosts for seconds
_MAX_NOTICE_BYTES = 1_000_000  # a notice may have its pictures inline; larger copies still share a digest
_WHOLE = ExtractOptions(main_content=False, markdown=True, data=True)
# What a reader sees or a page declares, and the document model leaves out.
_BESIDE_THE_TEXT = (
    "img, video, audio, source, track, embed, object, button, option, input:not([type=hidden i]), "
    "meter, progress, link[rel~=alternate i], link[rel~=next i], link[rel~=prev i]"
)
_FOLDED = ":is([hidden], [style*=none i])"  # a click may open it
_SHOWN = ("src", "srcset", "data-src", "poster", "data", "href", "value", "checked", "selected", "disabled")


class Comparison(NamedTuple):
    is_same: bool = False
    signature: bytes = b""  # of the text of a page that may be a notice


def compare(task: CrawlTask, response: Response, is_shell: bool, earlier_pages: EarlierPages) -> Comparison:
    """Only HTML has markup to overlook, and the content of a shell lies in its scripts."""
    body, content_type, url = response.body, response.content_type, task.url
    is_comparable = response.media_kind is MediaKind.HTML and not is_shell and len(body) < _MAX_COMPARED_BYTES
    earlier = earlier_pages.page_of(task.previous) if is_comparable and task.previous else None
    content = None
    if earlier and len(earlier.body) < _MAX_COMPARED_BYTES:
        content = _content_of(body, content_type, url, _WHOLE)
        if (
            content
            and content == _content_of(earlier.body, earlier.content_type, url, _WHOLE)
            and _beside_the_text(body, content_type) == _beside_the_text(earlier.body, earlier.content_type)
        ):
            return Comparison(is_same=True)
    if len(body) >= _MAX_NOTICE_BYTES or response.media_kind not in TEXT_KINDS:
        return Comparison()
    content = content or _content_of(body, content_type, url, TEXT_ONLY)
    return Comparison(signature=text_signature(content.text if content else "", url))


def _content_of(body: bytes, content_type: str, url: str, options: ExtractOptions) -> Content | None:
    try:
        return extract(body, content_type, url, options)
    except Exception:  # whatever a page does to the extractor, it is still stored
        return None


def _beside_the_text(body: bytes, content_type: str) -> list[tuple[str | None, ...]]:
    tree = SelectorTree(body, content_type)
    shown = [tuple(map(element.attrs.get, _SHOWN)) for element in tree.css(_BESIDE_THE_TEXT)]
    return [*shown, tuple(element.text for element in tree.css(f"{_FOLDED}:not({_FOLDED} *)"))]
