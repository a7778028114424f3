import random

import pytest
import tinycss2

from parser.assets.css import css_hrefs, rewrite_css


@pytest.mark.parametrize(
    ("css", "hrefs"),
    [
        ("@import 'a' supports(b: url(no)); @IMPORT url(c) screen;", ["a", "c"]),
        ("@media print { a { b: URL( 'c d' ), url(e\\)f) } }", ["c d", "e)f"]),
        ("a { b: image-set('c' 1x type('image/png'), url(d) 2x) }", ["c", "d"]),
        ("@font-face { font-family: 'no'; src: local('no'), url(a?#b) format('no') }", ["a?#b"]),
        ("/* } url(no) */ a { content: '} url(no)'; b: url(#no); c: url() }", []),
        ("@namespace a url(no); @supports (a: url(no)) { b { c: url({d}) } }", ["{d}"]),
    ],
)
def test_only_the_urls_of_files_are_found(css, hrefs):
    assert sorted(css_hrefs(css)) == hrefs


def test_rewriting_changes_every_url_and_nothing_else():
    rules = ["a{b:url(x)}", "@import 'x';", "/*{'*/", "@media c{d{e:url('x')}}", 'f{g:"}\\""}', "h\\{{i:j}"]
    chance = random.Random(1)
    for _ in range(200):
        css = "".join(chance.choices(rules, k=5))
        found, expected = rewrite_css(css, lambda href, _: href + "y"), css.replace("x", "xy")
        assert len({tinycss2.serialize(tinycss2.parse_stylesheet(each)) for each in (found, expected)}) == 1
