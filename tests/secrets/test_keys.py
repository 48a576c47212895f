import pytest
from keyring.backends import chainer, fail, null
from keyring.errors import KeyringLocked

from gatepost.model.errors import GatepostError
from gatepost.secrets.keys import KNOWN_NAMES, Keys
from tests.support.keyrings import MemoryKeyring


class PlaintextKeyring(MemoryKeyring):
    pass


def chain_of(*members):
    return type("Chain", (chainer.ChainerBackend,), {"backends": members, "priority": -1})()


@pytest.fixture
def backend():
    return MemoryKeyring()


def test_a_key_is_set_listed_found_and_removed(backend):
    assert Keys(backend).list() == dict.fromkeys(KNOWN_NAMES, False)
    Keys(backend).set("my_key", " first\r\n")
    Keys(backend).set("OPENAI_API_KEY", "second")
    assert Keys(backend).lookup("MY_KEY") == "first"
    assert [name for name, is_set in Keys(backend).list().items() if is_set] == ["MY_KEY", "OPENAI_API_KEY"]
    assert [Keys(backend).remove(name) for name in ("My_Key", "MY_KEY", "OPENAI_API_KEY")] == [True, False, True]
    assert Keys(backend).list() == dict.fromkeys(KNOWN_NAMES, False)


def test_a_lookup_falls_back_only_when_the_key_is_not_set(backend):
    keys = Keys(backend)
    assert keys.lookup("FIRST", fallback="SECOND") is None
    keys.set("SECOND", "b")
    assert keys.lookup("FIRST", fallback="SECOND") == "b"
    keys.set("FIRST", "a")
    assert keys.lookup("FIRST", fallback="SECOND") == "a"


@pytest.mark.parametrize(
    ("name", "value"), [("A=mine", "x"), ("(names)", "x"), ("gh" + "p_" + "mine1" * 8, "x"), ("A", " ")]
)
def test_bad_input_saves_nothing_and_is_not_repeated(backend, name, value):
    with pytest.raises(GatepostError) as error:
        Keys(backend).set(name, value)
    assert "mine" not in str(error.value)
    assert backend.entries == {}


@pytest.mark.parametrize("unfit", [fail.Keyring(), null.Keyring(), PlaintextKeyring(), chain_of(PlaintextKeyring())])
def test_a_backend_that_would_lose_or_expose_keys_is_refused(unfit):
    with pytest.raises(GatepostError, match="no system keyring"):
        Keys(unfit)


def test_a_chain_is_used_through_its_fit_member(backend):
    plain = PlaintextKeyring()
    Keys(chain_of(plain, backend)).set("A", "b")
    assert (plain.entries, Keys(backend).lookup("A")) == ({}, "b")


def test_a_locked_keyring_is_a_clear_error(backend):
    def locked(*_):
        raise KeyringLocked

    backend.get_password = locked
    with pytest.raises(GatepostError, match=r"KeyringLocked.*unlock"):
        Keys(backend).lookup("A")


@pytest.mark.parametrize(
    ("index", "cause"), [('{"version": 2}', "later Gatepost"), ("[", "damaged"), ("[]", "damaged")]
)
def test_an_unreadable_list_of_names_is_left_untouched(backend, index, cause):
    backend.set_password("gatepost", "(names)", index)
    with pytest.raises(GatepostError, match=cause):
        Keys(backend).set("A", "b")
    assert list(backend.entries.values()) == [index]
