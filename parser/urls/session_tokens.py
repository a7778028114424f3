"""Session tokens under a name that content uses too, told apart by the other links of their page.

`?session_id=<token>` may name a talk. A visitor's session is written into most links of a page.
"""

import re
from collections import Counter

from parser.urls.hosts import origin_of
from parser.urls.tracking_params import AMBIGUOUS_SESSION, TOKEN, without_parameters

_PARAMETER = re.compile(rf"(?<=[?&;])(?:{AMBIGUOUS_SESSION})={TOKEN}(?![^&;#])", re.IGNORECASE)


def may_have_session(urls: list[str]) -> bool:
    return "?" in (joined := "#".join(urls)) and _PARAMETER.search(joined) is not None


def without_session(urls: list[str], hrefs: list[str], page_url: str) -> list[str]:
    """Some `urls` of a page that has all these `hrefs`, less the parameter that is its visitor's session."""
    origin = origin_of(page_url)
    inner = {href for href in hrefs if href.startswith(origin) or not re.match(r"#|//|\w+:|$", href)}
    for parameter, links in Counter(_PARAMETER.findall("#".join(inner))).most_common(1):
        # A talk's own id is in the links to its slides and its video, but hardly in every link.
        if links > 1 and (links == len(inner) if parameter in page_url else 2 * links > len(inner)):
            return list(
                dict.fromkeys(
                    without_parameters(url, parameter.__eq__) if parameter in url else url for url in urls
                )
            )
    return urls
