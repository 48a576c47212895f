"""The shapes of secrets that are known by what comes before them: a name, a flag, a header or a URL's user.

People approve commands by their redacted text, so a value ends where the shell would start another command.
"""

import re
from collections.abc import Callable, Iterable

from gatepost.model.variables import looks_secret
from gatepost.secrets.scanning import Shape, Span, anywhere

_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
# Outside the environment, `key`, `auth` and `pass` are everyday words.
_SECRET_FIELD_ENDINGS = (
    *("password", "passwd", "passphrase", "secret", "token", "authorization", "cookie"),
    *("apikey", "accesskey", "accountkey", "privatekey", "secretkey"),
)
_PAGING_FIELD_ENDINGS = ("continuationtoken", "nexttoken", "pagetoken")
_NOT_SECRETS = frozenset({"false", "nil", "no", "none", "null", "off", "on", "true", "undefined", "yes", "0", "1"})
_REFERENCE = r"\$[A-Za-z_]+|\$[A-Z_0-9]+|\$?\{.*|<.*>|%\(?\w+(?:%|\)s)?"
_SOURCE_CODE = r"[A-Za-z_.]+(?:[(\[]\D*|[,):]+)"

_BARE = r"""(?:[^\s"'`;&|<>$\\]++|\$(?!\()|\\(?![nr"']))"""
_QUOTED = r"""(?>(?:[^\s"'`$\\]++|\$(?!\()|\\(?!["']))+)|\w[\w ,.!?@#%^*+=/:-]*+"""
_VALUE = rf"""(?:\\?(["'])({_QUOTED})\\?\1|((?>{_BARE}+)))"""
_UNFINISHED_VALUE = rf"""(\\?["'][^"'\n]*+|(?>{_BARE}*))"""

_CREDENTIAL = r"[\w.~+/=:-]"
_NO_DIGIT_YET = r"[A-Za-z_.~+/=:-]{0,40}"
_HAS_DIGIT = f"(?={_NO_DIGIT_YET}[0-9])"
_NOT_A_TYPE = r"(?<!Key)(?<!Token)(?<!Types)(?![(\[])"
_HEADER_GAP = r"""\\?["']?\]? ?[:=] {0,4}\\?["']?"""
_SCHEME = r"(?i:basic|bearer|token|bot|api-?key|key|negotiate|ntlm|oauth) {1,4}"
_COOKIE = r"[\w.-]{1,100}=[\w.%+/=:-]*+"
_URL_USER = r"""[^\s/:"'`;|<>]{0,200}+"""
_URL_PASSWORD = r"""(?:[^\s/"'`;|<>$]|\$(?![({]))"""


def is_secret_field(name: str) -> bool:
    """Whether a variable, flag, header or JSON field of this name holds a secret."""
    if name.isupper() and looks_secret(name.replace("-", "_")):
        return True
    letters = name.replace("_", "").replace("-", "").lower()
    return letters.endswith(_SECRET_FIELD_ENDINGS) and not letters.endswith(_PAGING_FIELD_ENDINGS)


def _name_before(text: str, index: int) -> tuple[str, str]:
    """What precedes the name that ends here, and the name."""
    window = text[max(0, index - 100) : index]
    before = window.rstrip(_NAME_CHARACTERS)
    return before, window[len(before) :]


def _assigns_secret(text: str, index: int) -> bool:
    before, name = _name_before(text, index)
    if not is_secret_field(name):
        return False
    if name.isupper() or name.startswith("-"):
        return True
    is_indented = before.endswith((" ", "\t")) and before.rstrip(" \t")[-1:] in ("", "\n")
    return not (is_indented or before.endswith(("(", ", ")) or name.startswith(("self.", "this.")))


def _is_secret_header_or_setting(text: str, index: int) -> bool:
    return is_secret_field(_name_before(text, index)[1])


def _is_secret_json_field(text: str, index: int) -> bool:
    before, name = _name_before(text, index)
    # An Authorization header has a shape of its own, which keeps the scheme.
    return before.endswith('"') and is_secret_field(name) and name.lower() != "authorization"


def _literal_value(match: re.Match[str]) -> Iterable[Span]:
    """The value, unless it only refers to a secret or is source code."""
    start, end = match.span(match.lastindex or 0)
    value = match.string[start:end]
    if value.lower().rstrip(",)") in _NOT_SECRETS or value in ("$", "\\") or re.fullmatch(_REFERENCE, value):
        return ()
    is_quoted = match.string[start - 1] in "\"'"
    if not is_quoted and re.fullmatch(_SOURCE_CODE, value):
        return ()
    # What looks like an opening quote may close an earlier one, so the shell's operators stay in sight.
    return [piece.span() for piece in re.compile("[^;&|<>]+").finditer(match.string, start, end)]


def _labelled(
    keyword: str, rest: str, unfinished: str, counts_at: Callable[[str, int], bool] = anywhere, edge: str = ""
) -> Shape:
    return Shape(keyword, rest, unfinished, _literal_value, counts_at, edge, keyword_is_secret=False)


LABELLED_SHAPES = (
    _labelled("=", f"(?!=){_VALUE}", _UNFINISHED_VALUE, _assigns_secret, r"(?<=[A-Z0-9_denty]=)"),
    _labelled(
        ": ",
        f"""["']?{_HAS_DIGIT}({_CREDENTIAL}{{6,}}+){_NOT_A_TYPE}""",
        f"""["']?({_CREDENTIAL}*+)""",
        _is_secret_header_or_setting,
        "(?<=[A-Zdenty]: )",
    ),
    _labelled('":', f' ?"({_QUOTED})"', r' ?(?:"([^"\n]*+))?', _is_secret_json_field, '(?<=[A-Zdenty]":)'),
    _labelled(
        "://",
        f"{_URL_USER}:({_URL_PASSWORD}{{1,2000}})@",
        f"{_URL_USER}(?::({_URL_PASSWORD}{{0,2000}}))?",
    ),
    _labelled("Bearer ", f"{_HAS_DIGIT}({_CREDENTIAL}{{16,}})", f"({_CREDENTIAL}*+)"),
    _labelled("aws_secret_access_key ", " {0,20}= ([A-Za-z0-9+/]{40,})", r"[ =]{0,22}+([A-Za-z0-9+/]*+)"),
    *(
        _labelled(
            keyword,
            f"{_HEADER_GAP}(?:{_SCHEME}({_CREDENTIAL}{{3,}})|{_HAS_DIGIT}({_CREDENTIAL}{{12,}}))",
            rf"""[\\"'\] :=]{{0,12}}+|{_HEADER_GAP}((?:{_SCHEME}|{_HAS_DIGIT}){_CREDENTIAL}*+|{_NO_DIGIT_YET})""",
        )
        for keyword in ("uthorization", "UTHORIZATION")
    ),
    _labelled("ookie: ", f"({_COOKIE}(?:; {_COOKIE})*)", rf"((?:{_COOKIE}; )*(?:{_COOKIE};?|[\w.-]{{0,100}}))"),
    *(
        # Help texts put a word in capitals after the flag.
        _labelled(f"--{flag} ", rf"(?![-\[]|[A-Z_]++(?!{_BARE})){_VALUE}", _UNFINISHED_VALUE)
        for flag in ("password", "token", "api-key", "client-secret")
    ),
)
