"""A crawl's status: its type, how it is collected and saved, and its wording."""
