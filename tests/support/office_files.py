"""The smallest office files of each format, for tests."""

import io
import zipfile

_OOXML = "http://schemas.openxmlformats.org"
_RELATION = f"{_OOXML}/officeDocument/2006/relationships"
_DC = 'xmlns:dc="http://purl.org/dc/elements/1.1/"'


def zipped(parts):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as package:
        for name, text in parts.items():
            package.writestr(name, text, zipfile.ZIP_STORED if name == "mimetype" else None)
    return out.getvalue()


def _relations(kind, target):
    relation = f'<Relationship Id="r1" Type="{_RELATION}/{kind}" Target="{target}"/>'
    return f'<Relationships xmlns="{_OOXML}/package/2006/relationships">{relation}</Relationships>'


def _ooxml(main, parts):
    types = f'<Types xmlns="{_OOXML}/package/2006/content-types"/>'
    return zipped({"[Content_Types].xml": types, "_rels/.rels": _relations("officeDocument", main), **parts})


def paragraph(text, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>"


def docx(text, more="", properties=""):
    body = f"<w:body>{paragraph(text)}{more}</w:body>"
    parts = {
        "word/document.xml": f'<w:document xmlns:w="{_OOXML}/wordprocessingml/2006/main">{body}</w:document>',
        "docProps/core.xml": f"<coreProperties {_DC}>{properties}</coreProperties>",
    }
    return _ooxml("word/document.xml", parts)


def xlsx(text):
    names = f'xmlns="{_OOXML}/spreadsheetml/2006/main" xmlns:r="{_RELATION}"'
    row = f'<row r="1"><c r="A1" t="inlineStr"><is><t>{text}</t></is></c></row>'
    parts = {
        "xl/workbook.xml": f'<workbook {names}><sheets><sheet name="A" r:id="r1"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": _relations("worksheet", "sheet.xml"),
        "xl/sheet.xml": f"<worksheet {names}><sheetData>{row}</sheetData></worksheet>",
    }
    return _ooxml("xl/workbook.xml", parts)


def pptx(text):
    names = f'xmlns="{_OOXML}/presentationml/2006/main" xmlns:a="{_OOXML}/drawingml/2006/main"'
    slides = f'<sldIdLst><sldId xmlns:r="{_RELATION}" r:id="r1"/></sldIdLst>'
    shape = f"<sp><txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></txBody></sp>"
    parts = {
        "ppt/presentation.xml": f"<presentation {names}>{slides}</presentation>",
        "ppt/_rels/presentation.xml.rels": _relations("slide", "slide.xml"),
        "ppt/slide.xml": f"<sld {names}><cSld><spTree>{shape}</spTree></cSld></sld>",
    }
    return _ooxml("ppt/presentation.xml", parts)


def odt(text):
    odf = "urn:oasis:names:tc:opendocument:xmlns"
    body = f'<body><text><p xmlns="{odf}:text:1.0">{text}</p></text></body>'
    content = f'<document-content xmlns="{odf}:office:1.0">{body}</document-content>'
    return zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})


def epub(html, more=None):
    root = '<rootfiles><rootfile full-path="book.opf"/></rootfiles>'
    listing = '<manifest><item id="a" href="a.xhtml" media-type="application/xhtml+xml"/></manifest>'
    spine = '<spine><itemref idref="a"/></spine>'
    parts = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": f"<container>{root}</container>",
        "book.opf": f'<package xmlns="http://www.idpf.org/2007/opf">{listing}{spine}</package>',
        "a.xhtml": f'<html xmlns="http://www.w3.org/1999/xhtml"><body><div>{html}</div></body></html>',
    }
    return zipped(parts | (more or {}))


WRITERS = {"docx": docx, "xlsx": xlsx, "pptx": pptx, "odt": odt, "epub": epub}
