"""The ways in: the search engine, the REST API, the page and the command line."""
