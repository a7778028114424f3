"""Rules for the source as a whole."""

import ast
import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGES = ["seine", "querier", "indexer", "crawler", "frontier", "checkpoint", "parser"]
MODULES = {path: ast.parse(path.read_text()) for each in PACKAGES for path in (ROOT / each).rglob("*.py")}


def public_types(module):
    """Classes and aliases. A type variable is local to its module."""
    for node in module.body:
        if isinstance(node, ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            found = re.match(r"([A-Z]\w*[a-z]\w*)(?:: \w+)? = (?!TypeVar|ParamSpec)", ast.unparse(node))
            yield from found.groups() if found else ()


def test_no_two_public_types_share_a_name():
    homes = defaultdict(list)
    for path, module in MODULES.items():
        for name in public_types(module):
            homes[name].append(str(path.relative_to(ROOT)))
    assert {name: paths for name, paths in homes.items() if len(paths) > 1 and name[0] != "_"} == {}


def test_every_file_that_a_comment_or_a_doc_names_exists():
    known = {
        path.as_posix()
        for each in [*PACKAGES, "scripts", "benchmarks", "tests"]
        for path in (ROOT / each).rglob("*.*")
    }
    missing = [
        (path.name, name)
        for path in [*MODULES, ROOT / "CONTRIBUTING.md", *ROOT.glob("docs/**/*.md")]
        for name in re.findall(r"`([\w/]+\.(?:py|lua))`", path.read_text())
        if not any(each.endswith(f"/{name}") for each in known)
    ]
    assert missing == []
