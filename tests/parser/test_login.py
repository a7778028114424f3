import pytest

from parser import find_login_form, is_login_page, is_login_url

FORM = "<form><label>Name</label><input name=u><input type=PASSWORD><button>Go</button></form>"
ARTICLE = "<p>" + "Otters live by rivers. " * 60


@pytest.mark.parametrize(
    ("markup", "verdict"),
    [
        (FORM, True),
        (f"<nav>{'menu ' * 300}</nav><h1>Kirjaudu</h1>{FORM}<footer>{'legal ' * 300}</footer>", True),
        (f"<title>Sign in | Intranet</title>{FORM}<p>{'For staff only. ' * 30}", True),
        ("<p>Please log in to continue.</p><a href=/sso>Company account</a>", True),
        ("<h1>Your session has expired</h1>", True),
        (f"<title>Otters</title>{ARTICLE}{FORM}", False),
        (f"<title>Log in to the VPN</title>{ARTICLE}", False),
        (f"<header>{FORM}</header><p>acorn</p>", False),
        (f"<main><p>acorn</p></main><div id=sidebar>{FORM}</div>", False),
        (f"<main><p>Staff only.</p>{FORM}</main>", True),
        (f"<main></main>{FORM}", True),
        (f"<title>Sign in</title><article><p>{'Office news. ' * 30}</article>{FORM}", True),
        (f"<p>acorn</p><div role=complementary>{FORM}</div>", False),
        ("<a href=/login>Log in</a><p>acorn</p>", False),
        ("<title>Logging in Python</title><p>Keep a log in a file.</p>", False),
    ],
    ids=range(15),
)
def test_a_login_page_has_little_besides_its_form_or_prompt(markup, verdict):
    assert is_login_page(markup.encode(), "text/html", "http://site.test/page") is verdict


def test_only_html_is_a_login_page():
    assert not is_login_page(b"Please log in.", "text/plain", "http://site.test/")


@pytest.mark.parametrize(
    ("address", "verdict"),
    [
        ("site.test/login?next=/a", True),
        ("site.test/users/sign_in", True),
        ("site.test/Account/LogOn.aspx", True),
        ("site.test/wp-login.php", True),
        ("site.test/realms/a/protocol/openid-connect/auth?x=1", True),
        ("login.site.test/", True),
        ("login.gov/help", False),
        ("site.test/blog/login-tips", False),
        ("site.test/authors/", False),
        ("site.test/page?from=/login", False),
    ],
)
def test_a_login_url_is_known_by_its_host_or_last_segment(address, verdict):
    assert is_login_url("https://" + address) is verdict


SIGN_IN = "<form method=post action=/in><input name=who><input type=password name=word></form>"


@pytest.mark.parametrize(
    "page",
    [
        f"<form><input name=q></form>{SIGN_IN}",
        f"<form action=/register><input name=mail><input type=password name=new></form>{SIGN_IN}",
        f"<form><input name=mail><input type=password name=a><input type=password name=b></form>{SIGN_IN}",
        SIGN_IN.replace("<input name=who>", "<p hidden><input name=email></p><input name=who>"),
        SIGN_IN.replace("<input name=who>", "<input name=user_id><input name=who autocomplete=username>"),
        SIGN_IN.replace("action=/in", "").replace("</form>", "<button formaction=/in></button></form>"),
    ],
)
def test_the_login_form_and_its_fields_are_found(page):
    form = find_login_form(page.encode(), "text/html")
    assert (form.action, form.username, form.password, form.is_post) == ("/in", "who", "word", True)


def test_a_form_sends_what_a_browser_would():
    more = """<input type=hidden name=csrf value="a&amp;b"><input type=checkbox name=stay>
    <select name=realm><option>x<option selected>y</select><input type=submit name=go value=In>
    <input type=submit name=cancel></form>"""
    form = find_login_form(SIGN_IN.replace("</form>", more).encode(), "text/html; charset=latin1")
    assert dict(form.fields) == {"who": "", "word": "", "csrf": "a&b", "realm": "y", "go": "In"}
    assert form.encoding == "cp1252"


def test_a_named_password_field_chooses_the_form():
    page = f"{SIGN_IN}<form action=/ldap><input name=uid><input name=pin></form>".encode()
    form = find_login_form(page, "text/html", "pin")
    assert (form.action, form.username, form.password) == ("/ldap", "uid", "pin")
    assert find_login_form(page, "text/html", "other") is None
