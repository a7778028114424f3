import pytest

from parser import ParseError, extract, pdf

URL = "http://site.test/report"


def make_pdf(pages, info="", trailer=""):
    """A PDF with the given lines on each page."""
    kids = " ".join(f"{5 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Count {len(pages)} /Kids [{kids}] /MediaBox [0 0 600 800]"
        " /Resources << /Font << /F 3 0 R >> >> >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
        f"<< {info} >>",
    ]
    for lines in pages:
        stream = "BT /F 12 Tf 14 TL 50 700 Td " + " ".join(f"({line}) '" for line in lines) + " ET"
        objects.append(f"<< /Type /Page /Parent 2 0 R /Contents {len(objects) + 2} 0 R >>")
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, source in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{source}\nendobj\n"
    size = len(objects) + 1
    end = f"trailer\n<< /Size {size} /Root 1 0 R /Info 4 0 R {trailer} >>\nstartxref\n{len(body)}\n%%EOF"
    return f"{body}xref\n0 {size}\n{table}{end}".encode("latin-1")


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


@pytest.mark.parametrize(("limit", "unit"), [("MAX_PDF_PAGES", "pages"), ("MAX_PDF_CHARS", "characters")])
def test_a_file_past_a_limit_is_refused(monkeypatch, limit, unit):
    monkeypatch.setattr(pdf, limit, 1)
    with pytest.raises(ParseError, match=f"more than 1 {unit}"):
        extract(make_pdf([["one"], ["two"]]), "application/pdf", URL)
