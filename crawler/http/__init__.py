"""The HTTP client: one request through libcurl, within its limits and the address guard."""
