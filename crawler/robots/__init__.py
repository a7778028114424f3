"""What an origin needs before its first page, even from other workers' hosts: robots.txt and certificates."""
