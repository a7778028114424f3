"""The HTML extractor."""

from parser.content import Content, one_line
from parser.html.directives import robots_directives
from parser.html.dom import Dom
from parser.html.links import forwarded_to
from parser.urls.href_cache import HrefCache, HrefResolver
from parser.urls.normalize import base_url, resolve

_hrefs = HrefCache()


def read_html(body: bytes, content_type: str, url: str) -> Content:
    dom = Dom(body, content_type)
    base = base_url(url, dom.base, dom.encoding)
    rules = robots_directives(dom.robots)
    title = one_line(dom.title()) or one_line(dom.meta("og:title"))
    description = one_line(dom.meta("description") or dom.meta("og:description"))
    text, headings, landmarks, links, withheld = dom.render(HrefResolver(_hrefs, base, dom.encoding))
    if rules.nofollow:
        links = tuple(dict.fromkeys(link._replace(nofollow=True) for link in links))
    return Content(
        title=title or (headings[0].text if headings else ""),
        description=description,
        text=text,
        headings=headings,
        links=links,
        canonical=resolve(base, dom.canonical, dom.encoding) if dom.canonical else None,
        noindex=rules.noindex or forwarded_to(dom, url, base) is not None,
        landmarks=landmarks,
        restrictions=rules.restrictions._replace(nosnippet_ranges=withheld)
        if withheld
        else rules.restrictions,
    )
