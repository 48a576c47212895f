"""Specs that users and projects write: the whole format, and the errors for a faulty file."""

import re
import tomllib
from pathlib import Path

import pytest

from gatepost.lowering.programs.catalog import Catalog
from gatepost.model.errors import GatepostError
from tests.support.descriptions import describe, summary

TEXT = Path(__file__).with_name("shipit.toml").read_text()


def catalog_with(text, name="shipit"):
    return Catalog(extra={name: (text, f"specs/{name}.toml")})


@pytest.mark.parametrize(("line", "expected"), tomllib.loads(TEXT)["examples"].items())
def test_a_written_spec_is_used(line, expected, view):
    assert summary(describe(line, view, catalog_with(TEXT)), view) == sorted(expected)


def test_a_subcommand_is_spelled_by_its_main_name(view):
    assert describe("shipit -q cache rm a", view, catalog_with(TEXT)).run.spelling.verbs == ("cache", "remove")


def test_a_byte_order_mark_and_crlf_change_nothing(view):
    catalog = catalog_with("\ufeff" + TEXT.replace("\n", "\r\n"), "ShipIt")
    assert summary(describe("shipit show a", view, catalog), view) == ["modelled", "read a"]


@pytest.mark.parametrize("name", ["cat", "CAT", "egrep", "perl5.36"])
def test_a_shipped_spec_cannot_be_replaced(name):
    with pytest.raises(GatepostError, match=rf"specs/{name}.toml: .* cannot be replaced"):
        catalog_with('nature = "modelled"', name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("flags = []", "nature is missing"),
        ('nature = "modeled"', "nature cannot be 'modeled'. Did you mean modelled?"),
        ('nature = "changes"\nflag = []', "flag is not a key here. Did you mean flags?"),
        ('nature = "changes"\nflags = "-a"', "flags must be a list"),
        ('nature = "changes"\nflags = ["-a", "-b -a"]', "options lists -a twice"),
        ('nature = "changes"\nhandler = "find"', "handler is only for the specs that ship"),
        ('nature = "changes"\n[subcommands.a]\nhandler = "find"', "subcommands.a.handler is only for"),
        ('nature = "changes"\n[subcommands." "]', "subcommands has an entry without a name"),
        ('nature = "changes"\n[options]\n-o = "wrte"', "options.-o.value cannot be 'wrte'. Did you mean write?"),
        ('nature = "changes"\noperands = [{ role = "read", if = ["-r"] }]', "operands[1].if names -r, which is not"),
        ('nature = "changes"\noperands = ["read"]', "operands[1] must be a table"),
        ('nature = "changes"\nhazards = [{ tag = "installs" }]', "hazards[1].why is missing"),
        ('nature = "modelled"\nopen = true', "open cannot be true for a modelled program"),
        ('version = 2\nnature = "changes"', "version is 2"),
        ('same_as = "../cat"', "same_as must be the only key, and must name a shipped spec"),
        ("nature =", "is not valid TOML"),
    ],
)
def test_a_fault_is_reported_with_its_file_and_key(text, message):
    with pytest.raises(GatepostError, match=rf"^specs/shipit\.toml:? {re.escape(message)}"):
        catalog_with(text).check()
