"""Reading an indexed page, or one section, as Markdown: for `seine mcp` and `/api/read`. See `reader.py`."""
