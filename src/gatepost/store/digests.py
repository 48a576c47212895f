"""The digest that pins content and names stored files."""

from _blake2 import blake2b  # This is hashlib.blake2b, without the milliseconds that loading OpenSSL takes.


def digest(content: bytes | str) -> str:
    data = content.encode("utf-8", "surrogatepass") if isinstance(content, str) else content
    return blake2b(data, digest_size=32).hexdigest()
