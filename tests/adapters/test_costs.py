import pytest

from gatepost.adapters.costs import Tokens, price


@pytest.mark.parametrize(
    ("model", "provider"),
    [
        ("claude-sonnet-4-5", "anthropic"),
        ("claude-sonnet-4-5", "unheard-of"),
        ("litellm/anthropic/claude-sonnet-4-5", None),
    ],
)
def test_cached_tokens_have_their_own_prices(model, provider):
    assert price(Tokens(3000, 100, 1000, 1000), model, provider) == pytest.approx((3 + 1.5 + 0.3 + 3.75) / 1000)


def test_an_unknown_model_is_warned_of_once(caplog):
    assert [price(Tokens(1, 1), "home-made") for _ in range(2)] == [0, 0]
    assert caplog.text.count("No price is known for the model 'home-made'") == 1
