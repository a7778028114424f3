"""Fetching robots.txt, also through redirects to other workers' hosts."""
