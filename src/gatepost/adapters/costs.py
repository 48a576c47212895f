"""Prices a model's tokens and adds them to the run's budget."""

import logging
from functools import cache
from typing import NamedTuple

from genai_prices import Usage, calc_price

from gatepost.guard.guard import Guard


class Tokens(NamedTuple):
    input: int
    """All of the input, with what was read from the cache or written to it."""
    output: int
    cache_read: int = 0
    cache_write: int = 0


def price(tokens: Tokens, model: str, provider: str | None = None) -> float:
    """In dollars. A model with no known price costs nothing, with one warning."""
    usage = Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
    )
    # Frameworks have names of their own for providers, and routers put one before the model's.
    for name, provider_id in ((model, provider), (model.rpartition("/")[2], None)):
        try:
            return float(calc_price(usage, name, provider_id=provider_id).total_price)
        except (LookupError, ValueError):
            continue
    _warn_once(model)
    return 0.0


def report(guard: Guard, tokens: Tokens, model: str, provider: str | None = None) -> None:
    guard.spend(price(tokens, model, provider))


@cache
def _warn_once(model: str) -> None:
    message = "No price is known for the model %r, so max_cost does not count it. Report its cost with guard.spend."
    logging.getLogger("gatepost").warning(message, model)
