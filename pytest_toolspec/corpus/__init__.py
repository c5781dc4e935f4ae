"""Regression corpora: specs pinned by source and checksum, with the results expected of each."""
