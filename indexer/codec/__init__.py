"""On-disk encodings: the container, strings, postings, the term dictionary and the manifest."""
