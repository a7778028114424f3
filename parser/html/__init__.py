"""What a crawler reads in HTML: links, robots directives and login forms."""
