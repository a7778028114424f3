"""URL normalisation, hosts and registered domains."""
