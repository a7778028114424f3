"""axe-core, from its package, on a page in Chromium."""

from axe_playwright_python.sync_playwright import Axe


def serious_findings(page, within=None):
    """The rules that are broken seriously or critically, each with its places. `within` is a CSS selector."""
    violations = Axe().run(page, within).response["violations"]
    return {
        rule["id"]: [(node["target"], node["failureSummary"]) for node in rule["nodes"]]
        for rule in violations
        if rule["impact"] in ("serious", "critical")
    }
