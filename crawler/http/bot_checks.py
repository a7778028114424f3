"""Bot check detection by the body: a challenge's own markup or wording, on a page with little else.

Vendors' sensors and captcha widgets are on real pages too, and articles quote them, so none counts alone.
"""

import re

from parser import has_few_links

#: Besides those of a page, the statuses that challenges come with, and how much of their bodies is read.
CHALLENGE_STATUSES = frozenset({202, 403, 429, 503})
MAX_CHALLENGE_BYTES = 300_000

_MAX_LINKS = 10  # Anubis's footer has six
_MAX_WORDS, _MAX_WORDS_OF_NO_VENDOR = 250, 60

# In tags and scripts. Only the challenge or the block page has these.
_CHALLENGE = re.compile(
    rb"_cf_chl_opt|cf-browser-verification|cf-challenge-running|/orchestrate/(?:chl_page|jsch|managed|captcha)"
    rb"|sec-if-cpt-container|/_sec/cp_challenge/|bm-verify"  # Akamai
    rb"|captcha-delivery\.com/(?:captcha|interstitial|[ci]\.js)"  # DataDome
    rb"|_incapsula_resource\?[cs]wudnsai"  # Imperva
    rb"|window\.gokuprops|awswafintegration\.(?:checkforcerefresh|savereferrer)"
    rb"|anubis_challenge|/\.within\.website/x/cmd/anubis/static/js/"
    rb"|/ddos-guard/js-challenge|sucuri_cloudproxy_js|/\.well-known/sgcaptcha|/_fs-ch-"
)
_VENDOR = re.compile(
    rb"/cdn-cgi/|challenges\.cloudflare|cf-error-details|datadome|captcha|_pxappid|perimeterx|px-cloud"
    rb"|_incapsula_|awswaf|anubis|ddos-guard|kpsdk|/tspd/|/akam/"
)
# In the text.
_HEADLINE = re.compile(
    rb"\W*(?:just a moment|one more step|attention required|checking your browser|ddos-guard|client challenge"
    rb"|pardon our interruption|access to this page has been denied|(?:human|bot) verification|security check"
    rb"|making sure you\S*re not a bot|(?:please )?verify(?:ing)? (?:that )?you are (?:a )?human"
    rb"|are you a (?:robot|human))\W*(?:cloudflare|before accessing \S+)?\W*"
)
_PLEA = re.compile(
    rb"checking (?:your browser|if the site connection)"
    rb"|enable (?:javascript and cookies|js and disable any ad)"
    rb"|(?:verify(?:ing)?|confirm|prove) (?:that )?you(?: a|\S+)re (?:a |not a )?(?:human|robot|bot)"
    rb"|press &(?:amp;)? hold|you have been blocked|think you were a bot|incapsula incident id"
)
_AKAMAI_DENIAL = re.compile(rb"access denied.*reference(?:&#32;| )(?:&#35;|#)\d")
_MARKUP = re.compile(rb"<(script|style)\b.*?(?:</\1|\Z)[^>]*>?|<!--.*?(?:-->|\Z)|<[a-z/!][^>]*>?", re.DOTALL)
_HEADING = re.compile(rb"<(?:title|h1)\b[^<>]*>([^<]{1,200})<")


def is_bot_check(status: int, body: bytes) -> bool:
    if len(body) > MAX_CHALLENGE_BYTES or not has_few_links(body, _MAX_LINKS):
        return False
    body, is_refusal = body.lower(), status in CHALLENGE_STATUSES
    if not (is_refusal or b"<script" in body or b"<iframe" in body or b"refresh" in body):
        return False
    words = _MARKUP.sub(b" ", body).split(maxsplit=_MAX_WORDS)
    if len(words) > _MAX_WORDS:
        return False
    tags = (found[0] for found in _MARKUP.finditer(body))
    markup, text = b"".join(tag for tag in tags if not tag.startswith((b"<a ", b"<!--"))), b" ".join(words)
    if _CHALLENGE.search(markup) or (status == 403 and _AKAMAI_DENIAL.match(text)):
        return True
    has_headline, pleads = any(map(_HEADLINE.fullmatch, _HEADING.findall(body))), bool(_PLEA.search(text))
    if _VENDOR.search(markup) and len(words) <= (_MAX_WORDS if is_refusal else _MAX_WORDS_OF_NO_VENDOR):
        # Imperva's challenge is its sensor on an empty page.
        is_bare = b"_incapsula_" in markup and markup.count(b"<script") <= 1 and (pleads or not words)
        return (
            is_bare or (has_headline and (pleads or is_refusal or len(words) < 10)) or (pleads and is_refusal)
        )
    return len(words) <= _MAX_WORDS_OF_NO_VENDOR and has_headline + pleads + is_refusal >= 2
