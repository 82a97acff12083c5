"""Token counts. What was not measured is None, never 0."""

from msgspec import Struct, field


class Tokens(Struct, frozen=True):
    input: int = 0  # uncached
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0  # reasoning included

    @property
    def total(self) -> int:
        return self.input + self.cache_read + self.cache_write + self.output

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(
            self.input + other.input,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
            self.output + other.output,
        )

    def __sub__(self, other: "Tokens") -> "Tokens":
        return self + Tokens(-other.input, -other.cache_read, -other.cache_write, -other.output)


class Usage(Struct, frozen=True):
    """All that a set of transcripts records."""

    models: dict[str, Tokens] | None = None  # by model name, "" if unnamed; None when it cannot be told
    warnings: list[str] = field(default_factory=list)
    files: int = 0  # how many transcripts were understood
    # By model, the part of `cache_write` that is kept for an hour, which has a price of its own.
    cache_write_1h: dict[str, int] = field(default_factory=dict)

    @property
    def tokens(self) -> Tokens | None:
        if self.models is None:
            return None
        return sum(self.models.values(), Tokens())
