"""Bounds that the product does not meet yet. docs/reliability.md lists them."""

import pytest


def known_miss(request, *cases):
    """The rest of this test must fail in these cases, so one that is mended has to leave the list."""
    if request.node.name.partition("[")[2].removesuffix("]") in cases:
        request.applymarker(pytest.mark.xfail(reason="a known miss", raises=AssertionError, strict=True))
