import random

import pytest

import seine
from checkpoint import Page
from checkpoint.parsed.page import ParsedPage
from parser.html.dom import selectors

LIST = "<ul><li id=a>Mug <b>3.50</b><!--old--><li id=b>Lamp<template><b>0</b></template></ul>"


def page_of(body, content_type="text/html; charset=utf-8"):
    return ParsedPage(Page("http://a.test/", 200, "", content_type, 0, 0, b"", body.encode()))


def test_selectors_nest_and_a_field_that_is_missing_is_empty():
    items = page_of(LIST).css("li")
    assert [(each.attrs["id"], each.css("b").text, each.xpath("text()").text) for each in items] == [
        ("a", "3.50", "Mug "),
        ("b", "", "Lamp"),
    ]
    assert (items[0].tag, items[0].css("b")[0].html, items[1].css("b").attrs) == ("li", "<b>3.50</b>", {})


def test_xpath_gives_elements_strings_and_values():
    page, text = page_of(LIST), page_of(LIST, "text/plain")
    assert page.xpath("//li[@id=$id]", id="b").text == "Lamp"
    assert page.xpath("//li/@id | //comment()") == ["a", "old", "b"]
    assert (page.xpath("count(//b)"), page.xpath("string(//b)"), page.xpath("/")[0].tag) == (
        1,
        "3.50",
        "html",
    )
    assert (text.xpath("//*"), text.xpath("count(//li)")) == ([], 0)


def test_a_wrong_selector_is_bad_input():
    with pytest.raises(seine.BadInput, match=r"use \.text"):
        page_of(LIST).css("li::text")
    for expression in ("//li[", "1 | 2", "//li[re:test(., '(')]"):
        with pytest.raises(seine.BadInput, match="invalid XPath"):
            page_of(LIST).xpath(expression)


def test_the_short_way_to_a_fields_text_agrees_with_the_renderer():
    chance = random.Random(1)
    for _ in range(1000):
        tag = chance.choice(sorted(selectors._PLAIN_TAGS))
        text = "".join(chance.choices("ab*é  \n\xa0\xad\u200b", k=chance.randrange(5)))
        markup = f"<table><tr><td id=x>{text}</table>" if tag == "td" else f"<{tag} id=x>{text}</{tag}>"
        (element,) = page_of(markup).css("#x")
        assert element.text == element._node.to_text(selectors._STYLE), markup
