"""The DOM adapter: the only package that knows the HTML library.

Work for each node stays in C. Python sees only the few elements that need a decision. A search for one tag
is answered from an index that the library builds once and drops at any change, so reading comes first.
"""

from parser.html.dom.decoding import decode_text, reads_as_utf8
from parser.html.dom.forms import LoginForm, find_login_form
from parser.html.dom.page import Dom

__all__ = ["Dom", "LoginForm", "decode_text", "find_login_form", "reads_as_utf8"]
