"""The recipes of docs/python-api.md as scripts, so that tests and benchmarks run what readers copy."""

import re

from benchmarks.timing import ROOT


def recipe(heading: str, site: str) -> list[str]:
    """The Python blocks under a heading, with `site` in place of the example's."""
    manual = (ROOT / "docs" / "python-api.md").read_text()
    section = manual.split(f"# {heading}\n")[1].split("\n##")[0]
    blocks = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    return [re.sub(r"https://\w+\.example", site, block) for block in blocks]
