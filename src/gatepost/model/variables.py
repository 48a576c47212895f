"""Tells from its name whether an environment variable holds a secret."""

_SECRET_WORDS = frozenset(
    {"APIKEY", "AUTH", "COOKIE", "CREDENTIAL", "CREDENTIALS", "DSN", "JWT", "KEY", "KEYS", "PASS", "PAT", "WEBHOOK"}
)
_SECRET_ENDINGS = ("PASSPHRASE", "PASSWD", "PASSWORD", "SECRET", "SECRETS", "TOKEN")
_SECRET_NAMES = frozenset({"DATABASE_URL", "MONGODB_URI", "MONGO_URL", "MYSQL_PWD", "POSTGRES_URL", "REDIS_URL"})
_NOT_SECRET_NAMES = frozenset({"SSH_AUTH_SOCK"})


def looks_secret(name: str) -> bool:
    name = name.upper()
    if name in _NOT_SECRET_NAMES:
        return False
    words = name.split("_")
    return name in _SECRET_NAMES or any(word in _SECRET_WORDS or word.endswith(_SECRET_ENDINGS) for word in words)
