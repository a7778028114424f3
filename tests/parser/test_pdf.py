import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import psutil
import pytest

from parser import ExtractOptions, ParseError, extract, sections_of
from parser.extractors import limited_process, pdf
from tests.support.commands import are_gone, kill_all, wait_until
from tests.support.pdfs import make_pdf

URL = "http://site.test/report"


@pytest.mark.parametrize("content_type", ["application/pdf", "application/octet-stream", "text/html", ""])
def test_every_page_is_read_whatever_the_type_says(content_type):
    body = make_pdf(
        [["Café report", "on ottering habi-", "tats"], [], ["heron"]], "/Title (Otters) /Subject (Rivers)"
    )
    content = extract(body, content_type, URL)
    assert (content.title, content.description) == ("Otters", "Rivers")
    assert content.text == "Café report\non ottering habitats\nheron"


@pytest.mark.parametrize("info", ["", "/Title (Microsoft Word - draft3.doc)", "/Title <FEFFD800>"])
def test_the_first_line_stands_in_for_a_missing_or_useless_title(info):
    assert (
        extract(make_pdf([["Annual report", "text"]], info), "application/pdf", URL).title == "Annual report"
    )


def test_pages_are_sections_with_their_own_markdown():
    prose = "Die Fischotter leben an den sauberen Flüssen und fressen dort vor allem kleine Fische"
    body = make_pdf([[prose], [], ["# 1 <b>*"]], "/CreationDate (D:20240229120000Z)")
    content = extract(body, "application/pdf", URL, ExtractOptions(markdown=True))
    assert [(each.anchor, each.text, each.markdown) for each in sections_of(content)] == [
        ("page=1", prose, prose),
        ("page=3", "# 1 <b>*", r"\# 1 \<b>\*"),
    ]
    assert (content.language, content.published) == ("de", date(2024, 2, 29))


def test_a_file_of_images_only_has_every_view_and_each_is_empty():
    body = make_pdf([[], []], "/CreationDate (D:20241399)")
    content = extract(body, "application/pdf", URL, ExtractOptions(markdown=True))
    assert (content.main_text, content.markdown, sections_of(content), content.published) == (
        "",
        "",
        [],
        None,
    )


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        (["a well-known, well-", "known fact"], "a well-known, well-known fact"),
        (["state-of-the-", "art"], "state-of-the-art"),
        (["Anglo-", "Saxon"], "Anglo-Saxon"),
        (["HABI-", "TATS"], "HABITATS"),
    ],
)
def test_a_hyphen_at_the_end_of_a_line_stays_where_it_belongs_to_the_word(lines, text):
    assert extract(make_pdf([lines]), "application/pdf", URL).text == text


def test_a_locked_file_says_so():
    lock = (
        f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >> /ID [<00> <00>]"
    )
    with pytest.raises(ParseError, match="needs a password"):
        extract(make_pdf([["secret"]], trailer=lock), "application/pdf", URL)


@pytest.mark.parametrize("body", [b"", b"<h1>Not found</h1>", make_pdf([["cut"]])[:60]])
def test_a_broken_file_says_so(body):
    with pytest.raises(ParseError, match="damaged"):
        extract(body, "application/pdf", URL)


@pytest.mark.parametrize(
    ("limit", "size", "unit"), [("MAX_PDF_PAGES", 2, "pages"), ("MAX_PDF_CHARS", 6, "characters")]
)
def test_a_file_is_read_at_a_limit_and_refused_past_it(monkeypatch, limit, size, unit):
    body = make_pdf([["one"], ["two"]])
    monkeypatch.setattr(pdf, limit, size)
    assert extract(body, "application/pdf", URL).text == "one\ntwo"
    monkeypatch.setattr(pdf, limit, size - 1)
    with pytest.raises(ParseError, match=f"more than {size - 1} {unit}"):
        extract(body, "application/pdf", URL)


@pytest.mark.skipif(sys.platform != "linux", reason="the limit on memory is Linux's")
@pytest.mark.parametrize(
    ("limit", "size", "said"),
    [("MAX_MEMORY_MB", 100, "100 MB of memory"), ("MAX_CPU_S", 0.001, "0.001 s")],
)
def test_a_page_that_takes_too_much_is_refused_and_the_next_file_is_read(monkeypatch, limit, size, said):
    body = make_pdf([["word " * 20] * 20_000])
    with monkeypatch.context() as patch, pytest.raises(ParseError, match=said):
        patch.setattr(limited_process, limit, size)
        extract(body, "application/pdf", URL)
    assert extract(body, "application/pdf", URL).text.startswith("word word")


def text_of_file(number):
    return extract(make_pdf([[f"file {number}"]]), "application/pdf", URL).text


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_forked_processes_each_get_their_own_files_text():
    expected = [f"file {number}" for number in range(200)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(text_of_file, range(200))) == expected
    with multiprocessing.get_context("fork").Pool(2) as processes:
        assert processes.map(text_of_file, range(200)) == expected


def test_a_reader_that_was_killed_costs_no_file():
    text_of_file(0)
    kill_all([psutil.Process(limited_process._reader_of(os.getpid())[0].start().pid)])
    assert text_of_file(1) == "file 1"


def test_a_busy_reader_ends_with_its_owner():
    task = "import os, time; print(os.getpid(), flush=True); time.sleep(1000)"
    code = f"from parser.process_pool import WorkerProcess; WorkerProcess().run((exec, [{task!r}], {{}}))"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as owner:
        reader = psutil.Process(int(owner.stderr.readline()))
        owner.kill()
    try:
        wait_until(lambda: are_gone([reader]))
    finally:
        kill_all([reader])
