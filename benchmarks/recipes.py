"""The recipes of the docs as scripts, so that tests and benchmarks run what readers copy."""

import re

from benchmarks.timing import ROOT


def recipe(heading: str, site: str) -> list[str]:
    """The Python blocks under a heading, with `site` in place of the example's."""
    manual = "".join((ROOT / "docs" / page).read_text() for page in ("guides/scrape.md", "python-api.md"))
    section = manual.split(f"# {heading}\n")[1].split("\n##")[0]
    blocks = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    return [re.sub(r"https://\w+\.example", site, block) for block in blocks]
