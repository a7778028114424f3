"""Office files as HTML, from anydoc's document model. Only the limited process imports it.

The library's own Markdown would have to be parsed again, which is slow for a large table.
"""

from collections.abc import Iterable
from dataclasses import replace
from html import escape

import anydoc

from parser.content import Content, ExtractOptions
from parser.errors import ParseError
from parser.extractors.converted import read_converted
from parser.extractors.office_package import ENCRYPTED, checked_properties
from parser.extractors.properties import described, first_line

_OLE_MAGIC = b"\xd0\xcf\x11\xe0"
_TAG_OF_STYLE = {"code": "code", "bold": "strong", "italic": "em", "strike": "del"}
# By the last word of a limit's name in anydoc, such as `max_entry_bytes`. Its other limits are counts.
_EXCESS_OF_UNIT = {"bytes": "unpacks to too much", "depth": "is nested too deeply"}


def content_of(body: bytes, url: str, options: ExtractOptions, max_unpacked_mb: int) -> Content:
    declared = checked_properties(body, max_unpacked_mb)
    content = read_converted(_html_of(body), url, options)
    # A title is often a paragraph in large type, above the first heading.
    title = first_line(content.text) or content.title
    return described(replace(content, title=title), declared, options)


def _html_of(body: bytes) -> str:
    # An encrypted OOXML file is an OLE file, which the library recognises only if it is told the format.
    kind = anydoc.format_from_bytes(body) or ("docx" if body.startswith(_OLE_MAGIC) else None)
    try:
        document = anydoc.to_document(body, kind)
    except anydoc.EncryptedError:
        raise ParseError(ENCRYPTED) from None
    except anydoc.ResourceLimitError as error:
        excess = _EXCESS_OF_UNIT.get(error.limit.rpartition("_")[2], "has too many cells or other elements")
        raise ParseError(f"the document {excess} for its reader") from None
    except anydoc.ConvertError:
        raise ParseError("the document is damaged, or in another format than its type says") from None
    return _blocks(document.blocks) + "".join([_blocks(note.blocks) for note in document.notes])


def _blocks(blocks: Iterable[anydoc.Block] | None) -> str:
    return "".join(map(_block, blocks or ()))


def _block(block: anydoc.Block) -> str:
    match block.kind:
        case "paragraph":
            return f"<p>{_inlines(block.content)}</p>"
        case "heading":
            return f"<h{block.level}>{_inlines(block.content)}</h{block.level}>"
        case "list" if items := block.list:
            tag = "ul" if items.marker == "bullet" else "ol"
            inner = "".join([f"<li>{_compact(item.blocks)}</li>" for item in items.items])
            return f'<{tag} start="{items.start}">{inner}</{tag}>'
        case "table" if table := block.table:
            return _table(table)
        case "block_quote":
            return f"<blockquote>{_blocks(block.blocks)}</blockquote>"
        case "code_block":
            language = f' class="language-{escape(block.lang)}"' if block.lang else ""
            return f"<pre><code{language}>{escape(block.text or '')}</code></pre>"
        case "math":
            return f"<p>{_formula(block.text, 'block')}</p>"
    return "<hr>"


def _compact(blocks: list[anydoc.Block]) -> str:
    """What a cell or an item holds. Its first paragraph needs no element."""
    if blocks and blocks[0].kind == "paragraph":
        return _inlines(blocks[0].content) + _blocks(blocks[1:])
    return _blocks(blocks)


def _table(table: anydoc.Table) -> str:
    """A place that a merged cell covers is an empty cell, so that columns stay aligned."""
    rows = ([_compact(cell.blocks) if (cell := slot.cell) else "" for slot in row] for row in table.grid)
    if table.kind == "layout":
        return "".join([f"<div>{cell}</div>" for row in rows for cell in row])
    return "".join(["<table>", *("<tr><td>" + "<td>".join(row) for row in rows if any(row)), "</table>"])


def _inlines(inlines: Iterable[anydoc.Inline] | None) -> str:
    return "".join(map(_inline, inlines or ()))


def _inline(inline: anydoc.Inline) -> str:
    match inline.kind:
        case "text":
            html, style = escape(inline.text or "", quote=False), inline.style
            for name, tag in _TAG_OF_STYLE.items():
                if style and getattr(style, name):
                    html = f"<{tag}>{html}</{tag}>"
            return html
        case "link":
            html, target = _inlines(inline.content), inline.target
            return (
                f'<a href="{escape(target.value)}">{html}</a>' if target and target.kind != "anchor" else html
            )
        case "image":
            return f'<img alt="{escape(inline.alt or "")}">'
        case "math":
            return _formula(inline.text, "inline")
        case "line_break":
            return "<br>"
        case "checkbox":
            return "☑ " if inline.checked else "☐ "
    return ""


def _formula(tex: str | None, display: str) -> str:
    source = escape(tex or "")
    return f'<math display="{display}" alttext="{source}"><mtext>{source}</mtext></math>'
