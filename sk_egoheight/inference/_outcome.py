"""What becomes of one video: an answer, a refusal or an error, whatever happens to the others."""

from dataclasses import dataclass
from typing import Any, Self

from sk_egoheight.io._video.errors import Refusal, UnsupportedFootageError

INPUT_FAULTS = (ValueError, OSError)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The record for heights and poses. `refused` is about the footage, and `error` the input."""

    refused: str | None = None
    error: str | None = None

    @classmethod
    def failed(cls, fault: Exception, **fields: Any) -> Self:
        if isinstance(fault, UnsupportedFootageError):
            reason = next(iter(fault.args), None)
            return cls(refused=reason if isinstance(reason, Refusal) else str(fault), **fields)
        if isinstance(fault, INPUT_FAULTS):
            return cls(error=str(fault) or type(fault).__name__, **fields)
        return cls(error=f"unexpected {type(fault).__name__}: {fault}", **fields)

    @property
    def answered(self) -> bool:
        return not (self.refused or self.error)
