"""Login form reading: which form it is, which fields take the credentials, and what else it sends."""

import codecs
import re
from typing import NamedTuple

from turbohtml import Element

from parser.html.dom.decoding import parse

_SIGN_UP = re.compile(r"regist|sign[-_]?up|join|create|new-password", re.IGNORECASE)
_USERNAME = re.compile(r"user|login|mail|account|name", re.IGNORECASE)
_TEXT_FIELDS = "input[name]:is(:not([type]), [type=text i], [type=email i], [type=tel i]):not([disabled])"
_SUBMIT = "input[type=submit i], button:is(:not([type]), [type=submit i])"


class LoginForm(NamedTuple):
    """Addresses are as written."""

    action: str
    base: str
    is_post: bool
    encoding: str  # a Python codec
    fields: list[tuple[str, str]]  # as a browser sends them when Enter is pressed, hidden ones included
    username: str  # the name of that field, or ""
    password: str


def find_login_form(body: bytes, content_type: str, password_field: str = "") -> LoginForm | None:
    """The form with the named field, or else with a password field. One for signing up comes last."""
    document = parse(body, content_type)
    found = [(form, each) for form in document.find_all("form") if (each := _passwords(form, password_field))]
    if not found:
        return None
    form, (password, *_) = min(
        found, key=lambda each: (len(each[1]) > 1, _is_for_sign_up(each[0], each[1][0]))
    )
    fields, button, base = form.form_data(), form.select_one(_SUBMIT), document.select_one("base[href]")
    if button and (name := button.attr("name")):
        fields.append((name, button.attr("value") or ""))
    return LoginForm(
        (button and button.attr("formaction")) or form.attr("action") or "",
        (base and base.attr("href")) or "",
        (form.attr("method") or "").strip().lower() == "post",
        _codec(form.attr("accept-charset") or document.encoding or ""),
        fields,
        _username(form, password),
        password.attr("name") or "",
    )


def _passwords(form: Element, name: str) -> list[Element]:
    if name:
        return [field for field in form.find_all("input") if field.attr("name") == name]
    return form.select("input[type=password i][name]:not([disabled])")


def _is_for_sign_up(form: Element, password: Element) -> bool:
    hints = form.attr("action"), form.attr("id"), form.attr("name"), password.attr("autocomplete")
    return _SIGN_UP.search(" ".join(filter(None, hints))) is not None


def _username(form: Element, password: Element) -> str:
    """The field that says so, else one that is named so, else the first. A hidden one is a trap for bots."""

    def rank(field: Element) -> tuple[bool, ...]:
        is_hidden = field.attr("tabindex") == "-1" or field.closest("[hidden], [style*=none i]") is not None
        says_so = "username" in (field.attr("autocomplete") or "")
        return is_hidden, not says_so, not _USERNAME.search(field.attr("name") or "")

    fields = [field for field in form.select(_TEXT_FIELDS) if field.attr("name") != password.attr("name")]
    return (min(fields, key=rank).attr("name") or "") if fields else ""


def _codec(label: str) -> str:
    """A page in UTF-16 sends its forms in UTF-8."""
    try:
        name = codecs.lookup(label.split()[0]).name
        return name if "a".encode(name) == b"a" else "utf-8"
    except (LookupError, IndexError, ValueError):
        return "utf-8"
