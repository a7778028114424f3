from crawler.policy.crawl_state import CrawlState
from crawler.policy.yields import YieldTracker


def test_a_lists_own_pages_outlast_the_suspension_of_its_section_but_not_their_own():
    tracker = YieldTracker(lambda verdict: None)
    tracker.restore(["a.test/collections/**", "a.test/collections/endless?page"])

    def set_aside(template):
        urls = (f"http://a.test/collections/{template}".format(number) for number in range(50))
        return sum(bool(tracker.suspended_as(CrawlState(), url, False, 0.0)) for url in urls)

    assert set_aside("mugs?page={}") == set_aside("mugs/page/{}/") == 0
    assert set_aside("mugs?colour=red&page={}") > 25 and set_aside("endless?page={}") > 25
