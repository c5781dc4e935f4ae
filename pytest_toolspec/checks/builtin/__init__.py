"""The checks that come with the package. Each `Check` in a module here is in the catalogue."""
