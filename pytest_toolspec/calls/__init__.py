"""Argument text to cast values to an HTTP request."""
