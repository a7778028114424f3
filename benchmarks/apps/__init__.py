"""Three applications that need JavaScript, built from npm and served by nginx: docsify, React and Vue.

They show the same generated articles. `python -m benchmarks.apps` serves them until Ctrl-C.
"""

import json
import shutil
import subprocess
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.corpus import serve_folders
from benchmarks.timing import cache_folder, scratch_folder
from benchmarks.web.model import WORDS

#: Each application's address of an article.
ROUTES = {"docsify": "#/articles/{}", "react": "articles/{}", "vue": "#/articles/{}"}

_HERE = Path(__file__).parent
_CHILDREN, _MENU, _SECTIONS = 8, 12, 4


def keyword(number: int) -> str:
    """A word that only this article has, in its last section."""
    return f"{WORDS[number]}x"


def _link(number: int) -> dict[str, Any]:
    return {"id": number, "title": " ".join(Random(number).choices(WORDS, k=3)).capitalize()}


def _article(number: int, pages: int) -> dict[str, Any]:
    random, sections = Random(f"text {number}"), []
    for _ in range(_SECTIONS):
        heading = random.choices(WORDS, k=2)
        text = " ".join(random.choices(WORDS[:2000], k=100))
        sections.append({"id": "-".join(heading), "heading": " ".join(heading), "text": text})
    sections[-1]["text"] += f" {keyword(number)}"
    children = range(_CHILDREN * number + 1, min(_CHILDREN * (number + 1) + 1, pages))
    return _link(number) | {"sections": sections, "related": [_link(each) for each in (*children, 0)]}


def _markdown_links(links: list[dict[str, Any]]) -> str:
    return "".join(
        f"- [{to['title']}](/{f'articles/{to_id}' if (to_id := to['id']) else ''})\n" for to in links
    )


def _built() -> Path:
    """The folder of the bundles. The first call needs npm."""
    sources = [_HERE / name for name in ("package.json", "react.jsx", "vue.js")]
    folder = cache_folder() / f"apps-{zlib.crc32(b''.join(map(Path.read_bytes, sources))):08x}"
    if not (folder / "docsify.min.js").exists():
        folder.mkdir(exist_ok=True)
        for source in sources:
            shutil.copy(source, folder)
        install = ["npm", "install", "--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"]
        bundle = [
            "node_modules/.bin/esbuild",
            "react.jsx",
            "vue.js",
            "--bundle",
            "--minify",
            "--jsx=automatic",
        ]
        for command in (install, [*bundle, "--outdir=.", "--out-extension:.js=.min.js"]):
            subprocess.run(command, cwd=folder, check=True, stdout=2)
        shutil.copy(folder / "node_modules/docsify/dist/docsify.min.js", folder)
    return folder


def _write(app: str, pages: int, root: Path) -> None:
    articles = [_article(number, pages) for number in range(pages)]
    menu = [_link(number) for number in range(min(_MENU, pages))]
    files = {"robots.txt": "", "app.css": "body { font: 16px/1.5 sans-serif; max-width: 50em }"}
    if app == "docsify":
        files["app.css"] = (_built() / "node_modules/docsify/dist/themes/core.min.css").read_text()
        files["_sidebar.md"] = _markdown_links(menu)
        for each in articles:
            body = "".join(f"## {part['heading']}\n\n{part['text']}\n\n" for part in each["sections"])
            name = f"articles/{each['id']}.md" if each["id"] else "README.md"
            files[name] = f"# {each['title']}\n\n{body}{_markdown_links(each['related'])}"
    else:
        files |= {f"api/{each['id']}.json": json.dumps(each) for each in articles}
        files["api/menu.json"] = json.dumps(menu)
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    shutil.copy(_HERE / ("docsify.html" if app == "docsify" else "index.html"), root / "index.html")
    shutil.copy(_built() / f"{app}.min.js", root / "app.js")


@contextmanager
def serve_app(app: str, pages: int, on: Collection[int] | None = None) -> Iterator[list[str]]:
    """Gives the URLs of its articles, of which the first is its seed."""
    with scratch_folder() as root:
        _write(app, pages, root)
        fallback = "location /articles/ { try_files $uri /index.html; }" if app == "react" else ""
        with serve_folders([root], on=on, more=fallback) as served:
            (seed,) = served.seeds
            yield [seed, *(seed + ROUTES[app].format(number) for number in range(1, pages))]
