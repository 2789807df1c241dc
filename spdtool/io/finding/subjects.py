"""Who a recording belongs to: columns that name subjects, and guesses from paths.

A guess depends on the file's own absolute path alone, so that a loop gives what one call gives.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from spdtool.errors import InputError, listed
from spdtool.io.finding.bids import split_name

ORIGIN = "subject_from"
"""The column that says what a guessed subject was taken from."""

_SUBJECT_COLUMN = re.compile(
    r"((sub|subj|subject|participant)s?|patient(?=.))[\W_]?(ids?|code|no|nr|number|name)?|ids?",
    re.IGNORECASE,
)
_SUBJECT_FOLDER = re.compile(r"sub-[a-z0-9]+|sub(j|ject)?[-_]?\d+", re.IGNORECASE)
_SUBJECT_FILE = re.compile(rf"{_SUBJECT_FOLDER.pattern}|(s|p|participant)[-_]?\d+", re.IGNORECASE)
_DEEPEST = 5
"""How many folders above a file may name its subject."""

_NUMBERED = re.compile(r"(.*\D)(\d{1,2})")
_FEWEST_REPEATED = 3
"""Two names with two numbers each may as well be two small groups."""

_OCCASIONS = "run|ses|sess|session|visit|block|day|timepoint|cond|condition|state"
# Sizes are spelled out, since aal_044 and CC110033 hold subjects' numbers, and Shen is a name too.
_ATLASES = (
    r"aal(2|3|90|116)?|cc[24]00|schaefer[-_]?\d+00|glasser(360)?|gordon333|power264|shen268"
    r"|yeo(7|17)|dosenbach(160)?|difumo\d*|msdl"
)
_CONTENTS = (
    "rest|resting|task|baseline|pre|post|eyes|open|closed|eo|ec|eeg|meg|fmri|rsfmri|bold|func"
    "|raw|epo|data|clean|cleaned|filtered|preproc|preprocessed|denoised|timeseries|series|ts"
    "|rois?|parcels|atlas|fc|corr|cov|connectivity|connectome|matrix"
)
_IMPERSONAL = re.compile(
    rf"(?<![^\W_])(task-[^\W_]+|({_OCCASIONS})([-_]?\d+)?|{_ATLASES}|{_CONTENTS})(?![^\W_])",
    re.IGNORECASE,
)
_OCCASION_COLUMN = re.compile(f"{_OCCASIONS}|task|eyes|time", re.IGNORECASE)


class UnclearSubjectError(InputError):
    """The paths do not say which recordings are one person's."""


def means_subject(name: str) -> bool:
    """Whether a column's name, such as `participant_id`, says that it identifies subjects."""
    return bool(_SUBJECT_COLUMN.fullmatch(name))


def subject_column(names: Iterable[str]) -> str | None:
    """The name that most plainly means the subject: `subject` first, and a bare `id` last."""

    def vagueness(name: str) -> tuple[bool, bool]:
        return name != "subject", name.casefold().startswith("id")

    return min(filter(means_subject, names), key=vagueness, default=None)


def folders_above(path: Path) -> list[str]:
    """The names of a file's folders, nearest first, wherever the command runs."""
    return os.path.abspath(path).split(os.sep)[-2:0:-1]  # noqa: PTH100, PTH206 (links keep names)


def spelled_subject(path: Path) -> str | None:
    """The subject of a folder like `sub-01`, or of a file's name that starts like `S001`."""
    found = _subject_folder(path) or _SUBJECT_FILE.match(path.name)
    return found[0] if found else None


def guess_subject(path: Path, columns: Mapping[str, str]) -> dict[str, str]:
    """The nearest name on a path that says more than what was recorded, and where it stands."""
    if folder := _subject_folder(path):
        return {"subject": folder[0], ORIGIN: "folder names"}
    occasions = [value for name, value in columns.items() if _OCCASION_COLUMN.fullmatch(name)]
    stem = split_name(path)[0]
    folders = [name for name in folders_above(path) if _personal(name, occasions)]
    subject = spelled_subject(path) or _personal(stem, occasions) or next(iter(folders), stem)
    if subject in folders[:_DEEPEST]:
        kind, folders = "folder", folders[folders.index(subject) + 1 :]
    else:
        kind = "file"
    return {"subject": subject, ORIGIN: _origin(kind, next(iter(folders), os.sep))}


def check_guesses(subjects: Sequence[str], origins: Sequence[str]) -> list[str]:
    """Say what subjects were guessed from. One name in two places may be one person, or two."""
    places = defaultdict(set)
    for subject, origin in zip(subjects, origins, strict=True):
        if origin:
            places[subject].add(origin)
    every = set().union(*places.values())
    for subject, found in places.items():
        # Where a folder names a subject, other files in it are probably that subject's too.
        found |= every & {_origin("file", subject)}
        if len(found) > 1:
            raise UnclearSubjectError(
                f'the paths do not say whether "{subject}" is one subject; guesses came from the '
                f"{listed(sorted(found), 3)}.",
                "where the recordings are read, put {subject} in the pattern, or give --subject "
                "'{folder}', '{name}' (the file's) or '{folder}-{name}'.",
            )
    if not places:
        return []
    _refuse_numbered_repeats(places)
    return [
        f"Guessed the subjects ({listed(places, 4)}) from the {listed(sorted(every), 3)}; "
        "{subject} in the pattern, or --subject, states them."
    ]


def _refuse_numbered_repeats(subjects: Iterable[str]) -> None:
    """Many names with few numbers each, as in anna_1 and anna_2, are probably repeated visits."""
    by_name: dict[str, dict[int, str]] = defaultdict(dict)
    for match in filter(None, map(_NUMBERED.fullmatch, subjects)):
        by_name[match[1]][int(match[2])] = match[0]
    repeated = [sorted(found.values()) for found in by_name.values() if len(found) > 1]
    numbers = {number for found in by_name.values() for number in found}
    if len(repeated) >= max(len(numbers), _FEWEST_REPEATED):
        raise UnclearSubjectError(
            f"the paths do not say whether {listed(repeated[0], 3)} are one subject or several.",
            "where the recordings are read, use a pattern such as '{subject}_{session}.edf', or "
            "give --subject '{name}' or '{folder}' if each is another person.",
        )


def _origin(kind: str, folder: str) -> str:
    return f'{kind} names below "{folder}"'


def _subject_folder(path: Path) -> re.Match[str] | None:
    return next(filter(None, map(_SUBJECT_FOLDER.fullmatch, folders_above(path)[:_DEEPEST])), None)


def _personal(name: str, occasions: Iterable[str]) -> str:
    """A name without the words for a condition, a run, an atlas or a kind of data."""
    for value in occasions:
        before, found, after = name.rpartition(value)
        is_whole = not (before[-1:].isdecimal() and value.isdecimal()) and not after[:1].isalnum()
        name = before + after if found and is_whole else name
    return re.sub(r"([\W_])[\W_]+", r"\1", _IMPERSONAL.sub("", name)).strip("_-. ")
