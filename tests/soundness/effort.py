"""The quick form of these tests is seeded. `GATEPOST_LONG_TESTS=1` asks for many more cases, fresh each time."""

import os
from random import Random

LONG = bool(os.environ.get("GATEPOST_LONG_TESTS"))


def random_for(name):
    """A failure prints its seed, which `GATEPOST_SEED` brings back."""
    seed = os.environ.get("GATEPOST_SEED") or (os.urandom(4).hex() if LONG else "1")
    print(f"GATEPOST_SEED={seed}")
    return Random(f"{name} {seed}")
