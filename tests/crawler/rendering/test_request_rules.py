"""Which of a page's requests are refused."""

from crawler.rendering.request_rules import objection_to
from crawler.rendering.values import BrowserRequest


def test_a_post_that_is_too_large_is_refused_with_the_limit():
    def objection(size_bytes):
        request = BrowserRequest("https://a.test/api", "Fetch", "POST", body=bytes(size_bytes))
        return objection_to(request, has_login=False, may_post=False)

    assert (objection(256 << 10), objection((256 << 10) + 1)) == ("", "its body is over 256 KB")
