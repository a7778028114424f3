"""The native renderer, steered by reshaping, must agree with the obvious walk over the tree."""

import random

import pytest
import turbohtml

from parser import extract

BLOCKS = set(
    """address article aside blockquote br button caption center dd details dialog dir div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu nav ol
    optgroup option p search section select summary table tbody td textarea tfoot th thead tr ul
    """.split()  # noqa: SIM905
)
UNSEEN = {"head", "script", "style", "template", "title", "rt", "rp", "iframe", "video", "datalist"}
INLINE = ["b", "i", "font", "code", "my-card", "label", "em"]
PHRASES = ["otter", "heron", " reed ", "marsh\n", "é", "\xa0", " ", "𝄞x", "&amp;", "<!-- c -->"]


def walk(node):
    if isinstance(node, turbohtml.Text):
        return node.data.replace("\n", " ")
    if not isinstance(node, turbohtml.Element) or node.tag in UNSEEN or node.attr("hidden") is not None:
        return ""
    inside = "".join(map(walk, node.children))
    return f"\n{inside}\n" if node.tag in BLOCKS else inside


def lines_of(node):
    return [" ".join(line.split()) for line in walk(node).split("\n") if line.strip()]


def random_markup(rng, depth=0):
    parts = []
    for _ in range(rng.randint(1, 4)):
        if depth > 3 or rng.random() < 0.45:
            parts.append(rng.choice(PHRASES))
            continue
        tag = rng.choice(rng.choice([sorted(BLOCKS), sorted(UNSEEN), INLINE, INLINE, ["h2", "nav", "td"]]))
        opening = (
            "<table role=none>" if tag == "td" else ""
        ) + f"<{tag}{' role=none' * (tag == 'table')}{' hidden' * (rng.random() < 0.05)}>"
        parts.append(opening + random_markup(rng, depth + 1) + f"</{tag}>" * (rng.random() < 0.9))
    return "".join(parts)


@pytest.mark.parametrize("seed", range(5))
def test_text_and_headings_of_random_markup_are_those_of_a_tree_walk(seed):
    rng = random.Random(seed)
    for _ in range(400):
        markup = "<body>" + random_markup(rng)
        content = extract(markup.encode(), "text/html; charset=utf-8", "http://site.test/")
        assert content.text == "\n".join(lines_of(turbohtml.parse(markup).root)), markup
        flat = content.text.replace("\n", " ")
        assert all(flat.startswith(heading.text, heading.offset) for heading in content.headings), markup
        ends = [end for span in content.landmarks for end in span]
        assert ends == sorted(set(ends)) and all(end <= len(flat) for end in ends), markup
