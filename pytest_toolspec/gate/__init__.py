"""Holding a change to account: what it broke, and what was known before it."""
