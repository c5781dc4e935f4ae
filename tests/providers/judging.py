"""Applying a provider's rules on a whole request."""

from pytest_toolspec.providers.rules import Definition


def judge_request(book, values):
    return book.judge_entries(book.entries([Definition(each, book.envelope) for each in values]))
