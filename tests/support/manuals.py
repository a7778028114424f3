"""A small manual that Sphinx generates, with the widget's tag added as docs/guides/search-box.md says."""

import mimetypes
from io import StringIO

from sphinx.application import Sphinx

from tests.support.sites import Reply

MARKUP = "<img src=x onerror=document.title=1>"
_SOURCES = {
    "index": "Angling\n=======\n\n.. toctree::\n   :glob:\n\n   fish/*\n   boats/*\n   de/*\n",
    "fish/salmon": """
Salmon
======

The salmon swims up the river.

Spawning
--------

Salmon spawn in gravel beds, where the water is cold.

Smolts
------

Young fish leave the gravel and go to sea.
""",
    "fish/trout": f"Trout {MARKUP}\n{'=' * 60}\n\nA trout 🐟 in a river. {MARKUP} It eats flies. 鱒\n",
    "boats/canoe": "Canoe\n=====\n\nA canoe carries two people down a river.\n",
    "de/lachs": "Lachs\n=====\n\nDer Lachs schwimmt im Yukon River, und er ist nicht die Forelle.\n",
    **{
        f"boats/day{day}": f"Day {day}\n======\n\nLogbook entry{day}: {'wave ' * day}\n"
        for day in range(1, 12)
    },
}


def generate_manual(folder, script):
    """The routes of a `Site`."""
    source, built = folder / "source", folder / "html"
    for name, text in _SOURCES.items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / f"{name}.rst").write_text(text)
    (source / "conf.py").write_text(
        f'project = "Angling"\nhtml_copy_source = html_use_index = False\n'
        f'html_js_files = [("{script}", {{"defer": "defer"}})]\n'
    )
    Sphinx(source, source, built, folder / "trees", "html", status=None, warning=StringIO()).build()
    german = built / "de" / "lachs.html"
    german.write_text(german.read_text().replace('lang="en"', 'lang="de"'))
    files = (path for path in built.rglob("*") if path.is_file())
    routes = {
        f"/{path.relative_to(built)}": Reply(path.read_bytes(), type=mimetypes.guess_type(path)[0])
        for path in files
    }
    return routes | {"/": routes["/index.html"]}
