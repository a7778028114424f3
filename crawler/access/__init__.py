"""What lets a request in: a site's cookies, and its login. Start with `login_session.py`."""
