"""Short names for content. Ledgers store what `digest` gives, so that must never change."""

import hashlib


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def digest_of(*values: object) -> str:
    """Of the values as Python spells them, which may change. It suits the keys of caches."""
    return digest(ascii(values).encode())
