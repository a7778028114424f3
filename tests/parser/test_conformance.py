"""The public URL, encoding and robots.txt suites, run through our own code. See docs/standards.md."""

import base64
import json
import os
import re
from pathlib import Path

import pytest

from crawler.policy.robots_txt import RobotsRules
from parser import normalize, resolve
from parser.html.dom import Dom
from tests.support.programs import unavailable

# The suite accepts these hosts and we refuse them: the last label is not a valid internationalised name.
# No such top-level domain exists, so a crawl could not reach them.
INVALID_PUNYCODE = {
    *(f"http://a.b.c.{prefix}--pokxncvks" for prefix in ("xn", "XN", "Xn")),
    *(f"http://10.0.0.{prefix}--pokxncvks" for prefix in ("xn", "XN", "xN")),
    "https://xn--/",
}
ROBOTS_OVERRULED = {
    # RFC 9309 2.2.2: /robots.txt is always allowed.
    *("stress/327748/0/5", "stress/369883/0/5", "stress/369883/0/9", "stress/860237/0/9"),
    # RFC 9309 2.2.2: percent-encoding is normalised on both sides before comparing.
    *(f"correctness/non-ascii-paths/{case}" for case in ("1/1", "2/1", "3/0")),
    # RFC 9309 2.2.2: a rule matches by prefix, so allowing /index.html does not allow /. Google-specific.
    "correctness/index-page/0/0",
}


@pytest.fixture
def suites():
    data = os.environ.get("SEINE_TEST_DATA")
    if not data or not Path(data, "conformance").is_dir():
        unavailable("SEINE_TEST_DATA names no folder that holds conformance/")
    return Path(data, "conformance")


def as_requested(case):
    """What a crawler must make of a case: the URL without userinfo and fragment, or None."""
    if case.get("failure") or case["protocol"] not in ("http:", "https:"):
        return None
    return re.sub(r"^(https?://)[^/]*@", r"\1", case["href"]).partition("#")[0]


def test_the_web_platform_url_suite(suites):
    cases = json.loads((suites / "url/urltestdata.json").read_bytes())
    cases = [case for case in cases if isinstance(case, dict)]
    missed = {
        case["input"]
        for case in cases
        if resolve(case["base"] or "about:blank", case["input"], clean=False) != as_requested(case)
    }
    assert (len(cases), missed) == (891, INVALID_PUNYCODE)
    accepted = [case for case in cases if case["base"] is None and case["input"] not in missed]
    assert all((normalize(case["input"]) is None) == (as_requested(case) is None) for case in accepted)


def test_the_html5lib_encoding_suite(suites):
    cases = [
        case
        for path in sorted((suites / "encoding").glob("*.dat"))
        for case in re.findall(rb"#data\n(.*?)\n#encoding\n(\S+)", path.read_bytes(), re.DOTALL)
    ]
    missed = [body for body, label in cases if Dom(body, "text/html").encoding != label.decode().lower()]
    assert (len(cases), missed) == (82, [])


def test_googles_robots_suite(suites):
    cases = [json.loads(line) for line in (suites / "robots/robots.jsonl").read_bytes().splitlines()]
    missed = {
        case["name"]
        for case in cases
        if RobotsRules.parse(base64.b64decode(case["robots_b64"]), case["agent"]).allows(case["url"])
        != case["allowed"]
    }
    assert (len(cases), missed) == (400, ROBOTS_OVERRULED)
