"""After `python -m seine.precompile`, ordinary work needs no other kernel."""

import subprocess
import sys

from tests.support.commands import clean_environment
from tests.support.models import write_model

# In a process of its own, as this one has loaded the kernels of other tests.
_PROGRAM = """
import gc, sys
from numba.core.dispatcher import Dispatcher
import seine
from seine.precompile import precompile

def loaded():
    kernels = [each for each in gc.get_objects() if isinstance(each, Dispatcher)]
    return {(kernel.__name__, str(types)) for kernel in kernels for types in kernel.signatures}

precompile()
before = loaded()
seine.build_index(sources="site", workers=1, progress=False)
index = seine.open_index()
totals = [index.search(query).total for query in sys.argv[1:]]
seine.build_index(model="model", workers=1, progress=False)
print(totals, seine.open_index().search("ocean tide").total, sorted(loaded() - before))
"""


def test_a_first_index_and_search_of_a_site_compile_nothing(tmp_path):
    (tmp_path / "site").mkdir()
    for bird in ("heron", "grebe", "coot", "swan", "teal", "egret"):
        page = f'<title>{bird}</title><nav><a href="coot.html">River birds</a></nav><p>The {bird} is wading.'
        (tmp_path / f"site/{bird}.html").write_text(page)
    (tmp_path / "site/gull.html").write_text("<title>gull</title><h1>Home</h1><p>The sea and its waves.")
    (tmp_path / "model").mkdir()
    write_model(tmp_path / "model")
    queries = ["river", '"is wading" -swan', "gre* type:html", "herron"]
    done = subprocess.run(
        [sys.executable, "-c", _PROGRAM, *queries],
        cwd=tmp_path,
        env=clean_environment(),
        capture_output=True,
        text=True,
    )
    assert done.stdout == "[1, 5, 1, 0] 1 []\n", done.stderr
