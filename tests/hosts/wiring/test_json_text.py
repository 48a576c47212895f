import json
import re

import json5
from hypothesis import given
from hypothesis import strategies as st

from gatepost.hosts.wiring import json_text
from gatepost.hosts.wiring.machine import Document

TEXT = st.text('ab/*"\\,:{]é ', max_size=4)
VALUES = st.recursive(
    st.none() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)
GAPS = ["", " ", "\n  ", "\r\n", ' // note, "}\n', "/* note, ] */", "\n// note\n"]


@st.composite
def commented(draw):
    """An object, and a spelling of it with comments and space between any two tokens."""
    value = draw(st.dictionaries(TEXT, VALUES, min_size=1, max_size=4))
    tokens = re.findall(r'"(?:[^"\\]|\\.)*"|[\w-]+|\S', json.dumps(value))
    return value, Document("settings.json", "".join(draw(st.sampled_from(GAPS)) + token for token in tokens))


@given(commented(), VALUES)
def test_adding_a_value_changes_nothing_else_and_can_be_undone(example, added):
    value, document = example
    extended = json_text.put(document, ("new", 0), added)
    assert json5.loads(extended.text) == value | {"new": [added]}
    restored = json_text.remove(extended, ("new",))
    assert json5.loads(restored.text) == value
    assert restored.text.count("note") == document.text.count("note")


@given(commented(), st.data())
def test_any_member_can_be_replaced_or_removed(example, data):
    value, document = example
    key = data.draw(st.sampled_from(list(value)))
    assert json5.loads(json_text.put(document, (key,), [1]).text) == value | {key: [1]}
    del value[key]
    assert json5.loads(json_text.remove(document, (key,)).text) == value
