"""Extraction planning: the fewest and cheapest extractions that give some views of a page."""

from enum import Flag, auto
from functools import cache

from parser import ExtractOptions


class View(Flag):
    """What an extraction can give."""

    HEAD = auto()  # title, description and robots directives
    TEXT = auto()
    LINKS = auto()
    PUBLISHED = auto()
    DATA = auto()
    MAIN_TEXT = auto()
    MARKDOWN = auto()
    LANGUAGE = auto()  # which is that of the main content


NO_VIEW = View(0)
MAIN_VIEWS = View.MAIN_TEXT | View.MARKDOWN | View.LANGUAGE
WHOLE_PAGE = View.HEAD | View.TEXT | View.LINKS
_ON_DEMAND = (View.HEAD, WHOLE_PAGE, MAIN_VIEWS, View.PUBLISHED | View.DATA)


@cache
def extraction_for(view: View, planned: View | None) -> View:
    """The views that are extracted along with one. `TEXT` needs the menus, and main content folds them."""
    groups = [planned | View.HEAD] if planned else []
    if planned and View.TEXT in planned and planned & MAIN_VIEWS:
        groups = [planned & ~MAIN_VIEWS | View.HEAD, planned & MAIN_VIEWS]
    return next(each for each in (*groups, *_ON_DEMAND) if view in each)


@cache
def options_for(views: View) -> ExtractOptions:
    return ExtractOptions(
        links=View.LINKS in views,
        text=bool(views & (View.TEXT | MAIN_VIEWS)),
        facts=bool(views & (View.LANGUAGE | View.PUBLISHED)),
        navigation=not views & MAIN_VIEWS,
        main_content=bool(views & MAIN_VIEWS),
        markdown=View.MARKDOWN in views,
        data=View.DATA in views,
    )
