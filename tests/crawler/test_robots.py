import random
import re

import pytest

from crawler.policy.robots_txt import RobotsRules

SITE = "http://site.test"


def refused(text, *paths):
    robots = RobotsRules.parse(text if isinstance(text, bytes) else text.encode())
    return [path for path in paths if not robots.allows(SITE + path)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(encoding, newline):
    text = newline.join(["USER-AGENT : *  # all", "", "\tdisallow:/staff/ # private", "Disallow: /é"])
    assert refused(text.encode(encoding), "/staff/rota", "/%C3%A9", "/open") == ["/staff/rota", "/%C3%A9"]


def test_no_break_spaces_are_spaces():
    assert refused("User-agent:\xa0*\nDisallow:\xa0/staff/\xa0\n", "/staff/rota", "/open") == ["/staff/rota"]


def test_bytes_that_are_not_utf8_match_their_escapes():
    assert refused(b"# \xff\nUser-agent: *\nDisallow: /caf\xe9\n", "/caf%E9", "/cafe") == ["/caf%E9"]


def test_wildcards_match_path_and_query():
    text = "User-agent: *\nDisallow: /*sort=\nDisallow: /cat/\nAllow: /cat/*/p=*/$\n"
    assert refused(text, "/?sort=up", "/cat/tea/p=2/", "/cat/tea/p=2/x") == ["/?sort=up", "/cat/tea/p=2/x"]


def test_rules_are_ranked_by_their_length_as_written():
    assert refused("User-agent: *\nAllow: /*?p=\nDisallow: /admin\n", "/admin?p=1") == ["/admin?p=1"]


def test_allowing_an_index_file_does_not_allow_its_folder():
    assert refused("User-agent: *\nDisallow: /\nAllow: /index.html\n", "/", "/index.html") == ["/"]


def test_our_groups_are_matched_whole_and_merged():
    text = (
        "User-agent: seine\nDisallow: /\nCrawl-delay: 60\n\nUser-agent: SeineBot\nUser-agent: zed\n"
        "Disallow: /a\nSitemap: http://site.test/m.xml\nDisallow: /b\n\nUser-agent: seinebot/1.0\n"
        "Disallow: /c\n\nUser-agent: *\nDisallow: /d\n\nUser-agent: seinebot-news\nDisallow: /e\n"
    )
    robots = RobotsRules.parse(text.encode())
    assert refused(text, "/a", "/b", "/c", "/d", "/e") == ["/a", "/b", "/c"]
    assert (robots.crawl_delay_s, robots.sitemaps) == (None, ("http://site.test/m.xml",))


@pytest.mark.parametrize("line", ["Crawl-delay: 5", "Noindex: /x", "Sitemap: /m.xml", ""])
def test_only_a_rule_ends_a_list_of_agents(line):
    assert refused(f"User-agent: seinebot\n{line}\nUser-agent: zed\nDisallow: /a\n", "/a") == ["/a"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "<html><h1>Not found</h1></html>",
        "Disallow: /\n",
        "User-agent: *\n\nDisallow: # nothing hidden\n",
        "User-agent: seinebot\nAllow: /\n\nUser-agent: *\nDisallow: /\n",
        "User-agent: *\nDisallow: /\n\nUser-agent: seinebot\n",
        "User-agent: seinebot\nDisallow:\nUser-agent: zed\nDisallow: /\n",
    ],
)
def test_files_that_allow_everything(text):
    assert refused(text, "/", "/a?b") == []


@pytest.mark.parametrize(
    ("lines", "delay_s"),
    [
        ("Crawl-delay: 2", 2),
        ("crawl delay: 0,5", 0.5),
        ("Crawl-delay: 10 seconds", 10),
        ("Crawl-delay: 86400", 86400),
        ("Disallow: /a\nCrawl-delay: 3\nCrawl-delay: 1", 3),
        ("Crawl-delay: 1\n\nUser-agent: zed\nCrawl-delay: 60", 1),
        ("Crawl-delay: 9\nDisallow:\nUser-agent: seinebot\nCrawl-delay: 0", 0),
        *((f"Crawl-delay: {odd}", None) for odd in ("", "-1", "nan", "inf", "soon", "9" * 400)),
    ],
    ids=range(13),
)
def test_the_crawl_delay_meant_for_us_is_reported(lines, delay_s):
    assert RobotsRules.parse(f"User-agent: *\n{lines}\n".encode()).crawl_delay_s == delay_s


def test_sitemaps_are_given_once_wherever_they_stand():
    body = "Sitemap: /a.xml\nUser-agent: zed\nSITEMAP:http://site.test/é.xml\nSitemap: /a.xml\nSitemap:\n"
    assert RobotsRules.parse(body.encode()).sitemaps == ("/a.xml", "http://site.test/%C3%A9.xml")


def test_the_size_limit_keeps_whole_lines_only():
    start, last = b"User-agent: *\n#", b"\nDisallow: /last\nAllow: /last/"
    body = start.ljust(RobotsRules.MAX_BYTES - len(last)) + last + b"open\nDisallow: /beyond\n"
    assert refused(body, "/last/x", "/beyond") == ["/last/x"]


def deciding_rule(rules, path):
    """RFC 9309 2.2.2 and 2.2.3, word for word."""

    def matches(pattern):
        return re.match(re.escape(pattern).replace(r"\*", ".*").replace(r"\$", "$"), path)

    matching = [rule for rule in rules if matches(rule[1])]
    return max(matching, key=lambda rule: (len(rule[1]), rule[0] == "Allow"), default=None)


def test_random_rules_decide_as_the_standard_says():
    rng = random.Random(9309)

    def word(letters):
        return "/" + "".join(rng.choices(letters, k=rng.randint(0, 4)))

    for _ in range(500):
        rules = [
            (rng.choice(["Allow", "Disallow"]), word("ab/?=&*") + rng.choice(["", "", "$"])) for _ in range(6)
        ]
        robots = RobotsRules.parse("\n".join(["User-agent: *", *map(": ".join, rules)]).encode())
        for path in (word("ab/?=&") for _ in range(10)):
            rule = deciding_rule(rules, path)
            assert robots.allows(SITE + path) == (rule is None or rule[0] == "Allow"), (rules, path)
            assert robots.rule_for(SITE + path) == (": ".join(rule) if rule else ""), (rules, path)
