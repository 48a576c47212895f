import pytest

from gatepost.model.effects import Access, Action, Opaque

OVER_A_LIMIT = {
    "bytes": ("rm x #" + "é" * 600_000, "1,048,576 bytes"),
    "chain": ("true;" * 140_000 + "rm x", "2,000 simple commands"),
    "subshells": ("( " * 10_000 + "rm x" + " )" * 10_000, "limit of 50"),
    "substitutions": ("$(" * 10_000 + "rm x", "limit of 50"),
    "parameters": ("echo " + "${x:-" * 10_000, "limit of 50"),
    "wrappers": ("command " * 100 + "rm x", "limit of 50"),
    "braces": ("rm " + "{a,b}" * 60, "limit of"),
    "long braces": ("rm " + "{a,b}" * 10 + "a" * 900_000, "characters"),
    "sequence": ("rm {1..999999999}", "40,000 words"),
    "doubling": ("x=a;" + "x=$x$x;" * 60 + "rm $x", "characters"),
    "words": ("echo " + "a " * 400_000, "40,000 words"),
    "variables": ("".join(f"x{number}=1 " for number in range(300)), "256 variables"),
    "loops with no command": ("for i in {1..99}; do " * 5 + "((1))" + "; done" * 5, "40,000 words"),
}
WITHIN_LIMITS = {
    "word": "echo " + "a" * 1_000_000,
    "chain": "true;" * 2_000,
    "nesting": "echo " + '"$(echo ' * 45 + "a" + ')"' * 45,
    "quoted here-document": "cat > f <<'E'\n" + "some $(text) here\n" * 30_000 + "E",
    "escapes in a here-document": "cat > f <<E\n" + "some \\$text here\n" * 30_000 + "E",
    "long list": "for i in {1..5000}; do echo $((i + 1)); done",
    "endless descent": "while true; do cd sub; done",
}


@pytest.mark.parametrize("name", OVER_A_LIMIT)
def test_past_a_limit_the_script_is_opaque_and_the_limit_is_named(lower, name):
    script, limit = OVER_A_LIMIT[name]
    assert any(isinstance(effect, Opaque) and effect.over_limit and limit in effect.why for effect in lower(script))


@pytest.mark.parametrize("name", WITHIN_LIMITS)
def test_large_but_harmless_scripts_are_understood(lower, name):
    assert not any(isinstance(effect, Opaque) for effect in lower(WITHIN_LIMITS[name]))


@pytest.mark.parametrize(
    "script", ["rm x;" + "true;" * 3_000, "for i in a b c; do " * 30 + "rm x" + "; done" * 30], ids=["chain", "loops"]
)
def test_what_comes_before_a_limit_is_still_seen(lower, script):
    assert any(isinstance(effect, Access) and effect.action is Action.DELETE for effect in lower(script))
