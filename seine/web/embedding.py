"""Search from elsewhere: the widget's script for a site, and the OpenSearch description for a browser."""

import gzip
import json
import re
from functools import cache
from hashlib import blake2b
from pathlib import Path

from aiohttp import web

from seine.web.api import requests
from seine.web.api.errors import json_reply
from seine.web.completion import completions_of
from seine.web.pages.rendering import text_of
from seine.web.search_executor import load_of
from seine.web.service import SERVICE

_WEB = Path(__file__).parent
_IMPORT = re.compile(r'^import .* from "(.+)"(?: with .*)?;\n', re.MULTILINE)
_FOR_ANY_PAGE = {
    "Content-Type": "text/javascript; charset=utf-8",
    "Cache-Control": "public, max-age=3600",
    "Access-Control-Allow-Origin": "*",  # for a tag with `crossorigin` and `integrity`
    "Cross-Origin-Resource-Policy": "cross-origin",
    "Vary": "Accept-Encoding",
}


def _gather(module: Path, sources: dict[Path, str]) -> dict[Path, str]:
    """Each module after those that it imports. They will share one scope, so no import may rename."""
    text = module.read_text("utf-8")
    if module.suffix == ".css":
        sources[module] = f"const {module.stem} = new CSSStyleSheet();\n"
        sources[module] += f"{module.stem}.replaceSync({json.dumps(text)});\n"
        return sources
    for name in _IMPORT.findall(text):
        if (imported := (module.parent / name).resolve()) not in sources:
            _gather(imported, sources)
    sources[module] = re.sub(r"(?m)^export ", "", _IMPORT.sub("", text))
    return sources


@cache
def _script() -> tuple[bytes, bytes, str]:
    """Plain, gzipped, and its ETag. As one classic script, it needs no `type` and one request."""
    modules = "\n".join(_gather(_WEB / "widget" / "main.js", {}).values())
    script = f'(() => {{\n"use strict";\n\n{modules}}})();\n'.encode()
    return script, gzip.compress(script, mtime=0), f'W/"{blake2b(script, digest_size=8).hexdigest()}"'


async def widget_script(request: web.Request) -> web.Response:
    plain, packed, tag = _script()
    headers = _FOR_ANY_PAGE | {"ETag": tag}
    if tag in request.headers.get("If-None-Match", ""):
        return web.Response(status=304, headers=headers)
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        return web.Response(body=packed, headers=headers | {"Content-Encoding": "gzip"})
    return web.Response(body=plain, headers=headers)


async def opensearch_description(request: web.Request) -> web.Response:
    """Its addresses must be absolute, so a proxy has to say what it calls this server."""

    def forwarded(name: str) -> str:
        return request.headers.get(f"X-Forwarded-{name}", "").partition(",")[0].strip()

    scheme, host = "https" if forwarded("Proto") == "https" else "http", forwarded("Host") or request.host
    root = f"{scheme}://{host}/{forwarded('Prefix').strip('/')}".removesuffix("/")
    return web.Response(
        body=text_of("opensearch.xml", {"root": root, "host": host}),
        content_type="application/opensearchdescription+xml",
        charset="utf-8",
    )


async def opensearch_suggestions(request: web.Request, form: requests.SuggestForm) -> web.Response:
    read = request.app[SERVICE].read
    completions = await read(lambda searcher: completions_of(searcher, form.q, form.limit), load_of(form.q))
    return json_reply([form.q, completions])
