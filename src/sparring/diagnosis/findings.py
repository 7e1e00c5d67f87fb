"""What the doctor says."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from sparring.configuration.printing import inline


class Found(NamedTuple):
    """What a check returns. The fields are the last of a `Finding`."""

    title: str
    evidence: str
    cause: str
    advice: str
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class Finding:
    kind: str
    side: str
    step: int
    title: str
    evidence: str
    cause: str
    advice: str
    settings: Mapping[str, Any]
    """The advice as values for `--set`, by dotted key."""

    @property
    def flags(self) -> str:
        """For a command line."""
        pairs = (f"{k}={v if isinstance(v, str) else inline(v)}" for k, v in self.settings.items())
        return " ".join(f'--set "{pair}"' if " " in pair else f"--set {pair}" for pair in pairs)

    def __str__(self) -> str:
        return (
            f"{self.side}: {self.title} ({self.kind})\n"
            f"  Evidence: {self.evidence}\n"
            f"  Likely cause: {self.cause}\n"
            f"  What to do: {self.advice} {self.flags}".rstrip()
        )
