"""One large crawl on two instances, through kills: its memory, and the costs that should not grow with it."""
