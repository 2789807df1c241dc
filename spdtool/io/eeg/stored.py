"""An opened M/EEG file, in the same terms for every format, before any choice is made."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from spdtool.artifacts.base import Array
from spdtool.artifacts.recording import Event
from spdtool.errors import InputError
from spdtool.limits import MAX_ARRAY_BYTES, MAX_COMPRESSION, MAX_DIMENSION


@dataclass(frozen=True, kw_only=True)
class Channel:
    position: int
    label: str
    """As the file spells it."""
    name: str
    kind: str
    sfreq: float
    unit: str = ""
    """The SI unit of the stored values times `factor`; "" if the file does not say."""
    factor: float = 1.0
    bad: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Stored:
    channels: Sequence[Channel]
    samples: Callable[[Sequence[Channel]], Array]
    """Reads a new (channels, samples) array for channels of one rate."""
    events: Sequence[Event] = ()
    """Annotations, those that mark bad spans and breaks among them."""
    breaks: Sequence[float] = ()
    """The seconds at which time jumps."""
    epoched: bool = False
    precision: Literal["low", "high"] = "low"
    info: Any = None
    """MNE's description of the sensors, if MNE read the file."""
    notes: Sequence[str] = ()
    files: Sequence[Path] = ()


def check_declared(channels: int, samples: int, stored_bytes: int) -> None:
    """Refuse a header that declares more than any study has, or than its file can hold."""
    values = channels * samples
    if channels > MAX_DIMENSION or 8 * values > MAX_ARRAY_BYTES:
        cause = "which is past spdtool's limits"
    elif values > MAX_COMPRESSION * stored_bytes:
        cause = f"but the data takes only {stored_bytes:,} bytes"
    else:
        return
    raise InputError(
        f"the header declares {channels:,} channels of {samples:,} samples, {cause}.",
        "the file is probably damaged: copy or export it again.",
    )
