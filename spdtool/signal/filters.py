"""Zero-phase FIR filters, equal to MNE's default design without its import of scipy.signal."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spdtool.errors import InputError
from spdtool.signal.segments import Range, Samples
from spdtool.work import share_out

Band = tuple[float, float]

_HAMMING_CYCLES = 3.3  # a Hamming window lasts this many periods of its transition width
_NOTCH_WIDTH = 2.0  # Hz: of each transition, and from the centre to half amplitude
_CACHE_SAMPLES = 2**16
_CHANNEL_GROUPS = 4


def seconds(band: Band | None, notches: Sequence[float], sfreq: float) -> float:
    """How long the taps of `design` last."""
    narrowest = min(_transitions(*band, sfreq)) if band else np.inf
    return _HAMMING_CYCLES * (1 / narrowest + bool(notches) / _NOTCH_WIDTH)


def design(band: Band | None, notches: Sequence[float], sfreq: float) -> Samples:
    """Taps with gain 1 over `band` (or everywhere): sums of Hamming-windowed sincs.

    A notch removes 1 Hz on each side of its frequency, and leaves all beyond 3 Hz.
    """
    taps = stops = np.ones(1)
    if band:
        below, above = _transitions(*band, sfreq)
        taps = _between(band[0] - below / 2, below, band[1] + above / 2, above, sfreq)
    for centre in sorted(set(notches)):
        if not 2 * _NOTCH_WIDTH <= centre < sfreq / 2:
            raise InputError(
                f"a notch at {centre:g} Hz lies outside {2 * _NOTCH_WIDTH:g} to {sfreq / 2:g} Hz.",
                "leave it out of --notch.",
            )
        upper = min(centre + _NOTCH_WIDTH, sfreq / 2)
        line = _between(centre - _NOTCH_WIDTH, _NOTCH_WIDTH, upper, _NOTCH_WIDTH, sfreq)
        stops = _subtract(stops, line)
    return np.convolve(taps, stops)


def quadrature(taps: Samples) -> Samples:
    """The taps whose output is the Hilbert transform of the output of band-pass `taps`."""
    lags = np.arange(1 - len(taps), len(taps))
    kernel = np.divide(2, np.pi * lags, out=np.zeros(len(lags)), where=lags % 2 == 1)
    shifted = np.convolve(kernel, taps, "valid")
    return (shifted - shifted[::-1]) / 2


def filter_stretches(data: Samples, stretches: Sequence[Range], taps: Samples, end: int) -> Samples:
    """Filter each stretch of (channels, samples) alone, giving (channels, end).

    A stretch is extended by odd reflection, so it must be longer than half of `taps`. Nothing
    outside the stretches is read, and the result is NaN there.
    """
    filtered = np.empty((len(data), end))
    share = -(-len(data) // _CHANNEL_GROUPS)

    def filter_group(first: int) -> None:
        rows, out, done = data[first : first + share], filtered[first : first + share], 0
        for start, stop in takewhile(lambda stretch: stretch[0] < end, stretches):
            out[:, done:start] = np.nan
            done = min(stop, end)
            _convolve(rows[:, start : min(stop, end + len(taps))], taps, out[:, start:done])
        out[:, done:] = np.nan

    share_out(filter_group, range(0, len(data), share))
    return filtered


def _transitions(low: float, high: float, sfreq: float) -> tuple[float, float]:
    """The widths in Hz over which the gain falls to zero, below `low` and above `high`."""
    if low <= 0:
        raise InputError(
            "the band starts at 0 Hz, where offsets and drift would swamp the signal.",
            "give --band a lower edge above 0, or give --no-filter.",
        )
    if high >= sfreq / 2:
        raise InputError(
            f"the band ends at {high:g} Hz, but {sfreq:g} samples per second hold only "
            f"frequencies under {sfreq / 2:g} Hz.",
            "give a lower --band.",
        )
    return min(max(low / 4, 2.0), low), min(max(high / 4, 2.0), sfreq / 2 - high)


def _between(low: float, below: float, high: float, above: float, sfreq: float) -> Samples:
    return _subtract(_low_pass(high, above, sfreq), _low_pass(low, below, sfreq))


def _low_pass(cutoff: float, transition: float, sfreq: float) -> Samples:
    length = round(_HAMMING_CYCLES * sfreq / transition) | 1
    taps = np.sinc(2 * cutoff / sfreq * (np.arange(length) - length // 2)) * np.hamming(length)
    return taps / taps.sum()


def _subtract(a: Samples, b: Samples) -> Samples:
    length = max(len(a), len(b))
    return np.pad(a, (length - len(a)) // 2) - np.pad(b, (length - len(b)) // 2)


def _convolve(x: Samples, taps: Samples, out: Samples) -> None:
    """Overlap-save convolution, a few channels at a time so that they stay in cache."""
    half, length, wanted = len(taps) // 2, x.shape[1], out.shape[1]
    size = 1 << min(max(5 * len(taps), 512), wanted + 2 * half).bit_length()
    step = size - 2 * half
    padded_length = -(-wanted // step) * step + 2 * half
    response = np.fft.rfft(taps, size)
    group = min(len(x), max(1, _CACHE_SAMPLES // padded_length))
    buffer = np.zeros((group, max(padded_length, length + 2 * half)))
    for at in range(0, len(x), group):
        rows = x[at : at + group]
        padded = buffer[: len(rows)]
        padded[:, :half] = 2 * rows[:, :1] - rows[:, half:0:-1]
        padded[:, half : half + length] = rows
        padded[:, half + length : 2 * half + length] = (
            2 * rows[:, -1:] - rows[:, -2 : -half - 2 : -1]
        )
        spectra = np.fft.rfft(sliding_window_view(padded[:, :padded_length], size, 1)[:, ::step])
        spectra *= response
        blocks = np.fft.irfft(spectra, size)[..., 2 * half :]
        out[at : at + group] = blocks.reshape(len(rows), -1)[:, :wanted]
