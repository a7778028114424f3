"""Lines that many pages share: content matches and excludes, and menus and footers do not."""

import pytest

from tests.indexer.test_sidecar import prose
from tests.support.searches import html

MENU = "".join(f'<li><a href="/{name}">{name}</a>' for name in ("careers", "investors", "wholesale"))
LAYOUTS = {
    "main": "<nav>{menu}</nav><main>{own}</main><footer>Imprint</footer>",
    "role": "<div>{menu}</div><div role=main>{own}</div><div>Imprint</div>",
    "all in main": "<main><ul>{menu}</ul>{own}<footer>Imprint</footer></main>",
    "article": "<div>{menu}</div><article>{own}</article><div><article>Imprint</article></div>",
    "box": "<div>{menu}</div><div>{own}</div><div>Imprint</div>",
    "named footer": "<div id=page><div>{menu}</div>{own}<div class=site-footer>Imprint</div></div>",
    "flat": "<ul>{menu}</ul>{own}<footer>Imprint</footer>",
    "flat with a last box": "<ul>{menu}</ul>{own}<div><p>Imprint</div>",
    "logo": "<div><h1>Shop</h1><p>Imprint</div><div>{menu}</div><div>{own}</div>",
}


def shop(folder, layout, with_peanuts, line="<p>Contains peanuts</p>", shared=""):
    pages = {}
    for n in range(30):
        own = f"<h1>Snack n{n}</h1><p>{prose(n, 8)}</p>{shared}{line * (n < with_peanuts)}"
        pages[f"p{n}"] = f"<title>Snack n{n} | Shop</title>" + LAYOUTS[layout].format(menu=MENU, own=own)
    searcher = html(folder, pages)
    return lambda *queries: [searcher.search(query).total for query in queries]


@pytest.mark.parametrize("with_peanuts", [24, 30])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_shared_content_matches_and_excludes_but_menus_and_footers_do_not(tmp_path, layout, with_peanuts):
    totals = shop(tmp_path, layout, with_peanuts)
    assert totals("peanuts", "snack -peanuts") == [with_peanuts, 30 - with_peanuts]
    assert totals("careers", "imprint") == [1, 1]


@pytest.mark.parametrize(
    "line",
    ['<p><a href="/nuts">Peanuts</a></p>', "<aside>Peanuts</aside>", "<table><tr><td>Has<td>peanuts</table>"],
)
def test_content_may_be_a_link_a_note_or_a_row(tmp_path, line):
    assert shop(tmp_path, "main", 30, line)("peanuts") == [30]


def test_products_that_share_a_long_description_are_not_copies(tmp_path):
    assert shop(tmp_path, "main", 24, shared=f"<p>{prose(99, 600)}</p>")("peanuts", "snack") == [24, 30]
