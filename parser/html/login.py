"""Login page detection, so that an expired session never replaces what was indexed."""

import re

from parser.content import one_line
from parser.html.dom import Dom
from parser.sniffing import MediaKind, media_kind_of
from parser.urls.hosts import host_of, origin_of

_LOGIN_PATH = re.compile(
    r"/(?:(?:wp-|user[_-]?|service|do)?(?:log[_-]?[io]n|sign[_-]?[io]n)(?:\.\w+)?(?:/(?:index\.\w+)?)?$"
    r"|(?:sso|auth|authenticate|authorize|sessions?/new|special:userlogin|adfs/ls)/?$"
    r"|(?:oauth2?|saml2?|openid-connect)/(?:[^/]+/)*(?:authorize|auth|sso|start)\b"
    r"|(?:cdn-cgi/access|u)/login/)",
    re.IGNORECASE,
)
_LOGIN_HOST = re.compile(r"(?:login|signin|sso)\.[^.]+\.")
_PROMPT = re.compile(
    r"(?:^|[|:·–—-] |please |must |need to )(?:log|sign)[ -]?[io]n(?: (?:to|with|required)\b| ?[|:·–—.!-]|$)"
    r"|\b(?:authentication required|session (?:has )?expired)"
    r"|^(?:anmelden|anmeldung|connexion|se connecter|iniciar sesión|accedi|inloggen|вход|ログイン|登录)\b",
    re.IGNORECASE | re.MULTILINE,
)

# Words outside navigation, links and the form's own controls, above which a page has content of its own.
_MAX_WORDS_BY_EVIDENCE = {(True, True): 200, (True, False): 100, (False, True): 25}
_NOT_CONTENT = "nav, a, label, button, select"
_ASIDE = "nav, header, footer, aside, dialog, [hidden], [role=banner], [role=complementary]"
_PASSWORD = f"input[type=password i]:not(:is({_ASIDE}) *)"
_MAIN = ":is(main, article, [role=main])"
# Single sign-on sends the browser on with a form that submits itself.
_HANDOVER = "input[name=SAMLRequest i], body[onload*=submit i] form"


def is_login_url(url: str) -> bool:
    """Whether a normalised URL is named like a place to sign in. A hint, meant for a redirect's target."""
    path = url.partition("?")[0].removeprefix(origin_of(url))
    return bool(_LOGIN_HOST.match(host_of(url)) or _LOGIN_PATH.search(path))


def is_login_page(body: bytes, content_type: str, url: str) -> bool:
    """Whether a page is little more than a login form or a prompt to sign in."""
    if media_kind_of(content_type, url, body) is not MediaKind.HTML:
        return False
    dom = Dom(body, content_type)
    title = one_line(dom.title())
    # Where a page marks its content and has a title of its own, a form beside that content is the site's.
    only_in_main = dom.has(f"{_MAIN} p") and not _PROMPT.search(title)
    has_password = dom.has(f"{_MAIN} {_PASSWORD}" if only_in_main else _PASSWORD)
    hands_over = dom.has(_HANDOVER)
    text = dom.text_without(_NOT_CONTENT)
    prompts = hands_over or _PROMPT.search(f"{title}\n{text[:2000]}") is not None
    limit = _MAX_WORDS_BY_EVIDENCE.get((has_password, prompts))
    # Scripts without spaces have few words by `split`, so characters count too.
    return limit is not None and max(len(text.split()), len(text) // 8) <= limit
