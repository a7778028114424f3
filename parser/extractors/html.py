"""The HTML extractor."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

from parser.content import Content, ExtractOptions, Heading, no_data, one_line
from parser.html.directives import robots_directives
from parser.html.dom import Dom
from parser.html.furniture import BlockFeatures
from parser.html.layout import BlockMask, Label, Layout, runs_of
from parser.html.links import forwarded_to
from parser.html.main_content import find_main_content
from parser.html.marked_content import marked_content
from parser.language import language_of
from parser.urls.fragments import anchor_prefix
from parser.urls.href_cache import HrefCache, HrefResolver
from parser.urls.normalize import base_url, resolve

_ROUTE_HREF = b'"#/'  # as a browser writes it
_hrefs = HrefCache()


def read_html(body: bytes, content_type: str, url: str, options: ExtractOptions) -> Content:
    dom = Dom(body, content_type)
    base = base_url(url, dom.base, dom.encoding)
    rules = robots_directives(dom.robots)
    title = one_line(dom.title()) or one_line(dom.meta("og:title"))
    description = one_line(dom.meta("description") or dom.meta("og:description"))
    language, published = (dom.language(), dom.published()) if options.facts else ("", None)
    kind = dom.meta("og:type").lower() if options.main_content else ""
    data = dom.data(base) if options.data else no_data()
    links = dom.links(HrefResolver(_hrefs, base, dom.encoding)) if options.links else ()
    if rules.nofollow:
        links = tuple(dict.fromkeys(link._replace(nofollow=True) for link in links))
    canonical = resolve(base, dom.canonical, dom.encoding) if dom.canonical else None
    noindex = rules.noindex or forwarded_to(dom, url, base) is not None
    head = Content(
        title=title,
        description=description,
        links=links,
        canonical=canonical,
        noindex=noindex,
        restrictions=rules.restrictions,
        published=published,
        data=data,
    )
    # A title may come from the first heading, and the restrictions name ranges of the text.
    if not options.text and title and not dom.has("[data-nosnippet]"):
        return head
    to_routes = dom.followed_hrefs() if _ROUTE_HREF in body or "#" in url else []
    has_exclusions = options.for_search and dom.exclude(options.excluded)
    page = dom.visible(navigation=options.navigation, hints=options.main_content)
    layout = page.layout
    if options.main_content and layout.blocks:
        main = find_main_content(BlockFeatures(layout, page.heading_blocks, title, kind, options.site_lines))
    else:
        main = layout.mask([(0, len(layout.blocks))])
    marked = marked_content(layout, page.heading_blocks, title) if options.for_search else []
    restrictions, declared = rules.restrictions, layout.declared_main()
    if withheld := layout.exact_ranges(Label.NOSNIPPET):
        restrictions = restrictions._replace(nosnippet_ranges=withheld)
    return replace(
        head,
        title=title or (page.headings[0].text if page.headings else ""),
        text=layout.text,
        headings=_linkable(page.headings, to_routes) if to_routes else tuple(page.headings),
        landmarks=layout.ranges(layout.runs(Label.LANDMARK)),
        restrictions=restrictions,
        blocks=layout.typed_blocks(),
        boilerplate=layout.ranges(runs_of(main, 0)),
        declared_main=layout.ranges([declared])[0] if declared else None,
        marked_content=layout.ranges(marked),
        has_exclusions=has_exclusions,
        language=language_of(language, _paragraphs_of(layout, main)) if options.facts else "",
        markdown_parts=page.markdown_parts(main, base) if options.markdown else (),
    )


def _linkable(headings: list[Heading], hrefs: list[str]) -> tuple[Heading, ...]:
    """With their anchors as the page's router wants them after a route."""
    prefix = anchor_prefix(hrefs, (heading.anchor for heading in headings))
    return tuple(each._replace(anchor=each.anchor and prefix + each.anchor) for each in headings)


def _paragraphs_of(layout: Layout, main: BlockMask) -> Iterator[str]:
    prose = main[:]
    for block in layout.listings + layout.rows:
        prose[block] = 0
    return compress(layout.blocks, prose)
