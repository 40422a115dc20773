"""Ties a test to its row of docs/limits.md. tests/limits/test_the_table.py compares the two."""

import pytest

KIB, MIB = 1 << 10, 1 << 20


def limit(what, most):
    """Says that a test tries the row `what` at its figure and one past it. It gets the figure as `most`."""

    def mark(test):
        test.limit = what, most
        return pytest.mark.parametrize("most", [most])(test)

    return mark


def nested(depth, innermost="[]"):
    """JSON with so many levels, of which `innermost` is the last."""
    return "[" * (depth - 1) + innermost + "]" * (depth - 1)


def assert_refused(got, fact, status=400):
    assert (got.status, fact.encode() in got.body) == (status, True), got.body[:300]
