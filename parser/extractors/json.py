"""The JSON extractor: a document's text is its source, and its Markdown a code block."""

import re

from parser.content import BlockKind, BlockRange, Content, ExtractOptions, without_controls


def read_json(body: bytes, _content_type: str, _url: str, options: ExtractOptions) -> Content:
    """JSON is UTF-8, whatever its header says (RFC 8259 8.1)."""
    text = without_controls("\n".join(filter(str.strip, body.decode("utf-8-sig", "replace").splitlines())))
    if not text:
        return Content()
    fence = "`" * (1 + max(map(len, re.findall("`{2,}", text)), default=2))
    markdown = (f"{fence}json\n{text}\n{fence}\n",) if options.markdown else ()
    return Content(text=text, blocks=(BlockRange(BlockKind.CODE, 0, len(text)),), markdown_parts=markdown)
