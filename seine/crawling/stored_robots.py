"""What a site's robots.txt, as the crawl last read it, says of a URL that was never asked for."""

from checkpoint import Catalog, Outcome, fingerprint
from crawler.policy.robots_txt import RobotsRules
from parser import origin_of


def forbidding_rule(catalog: Catalog, url: str) -> str:
    """The line that forbids it, or "". The log has the body of a file only if that has rules."""
    places = catalog.visits_of(fingerprint(f"{origin_of(url)}/robots.txt"))
    newest = next((place for place in reversed(places) if place.visit().outcome is Outcome.ROBOTS_FILE), None)
    robots = RobotsRules.parse(file.body if newest and (file := newest.page()) else b"")
    return "" if robots.allows(url) else robots.rule_for(url)
