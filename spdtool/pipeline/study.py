"""Run a study's jobs in one folder, reusing what is up to date."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from itertools import groupby
from pathlib import Path

from filelock import FileLock, Timeout

from spdtool.artifacts.base import Artifact
from spdtool.errors import SpdtoolError
from spdtool.io.atomic import UNFINISHED
from spdtool.pipeline.executors import workers
from spdtool.pipeline.job import Job
from spdtool.pipeline.recordings import RecordingWork
from spdtool.pipeline.reuse import Receipt, Signature, hashes_by_place, place_of, reason_to_run
from spdtool.pipeline.runner import compute, publish, publish_figures
from spdtool.report.drawing import Rendering, drawing_aside, render_aside

log = logging.getLogger(__name__)

STATE = ".spdtool"


def forecast(jobs: list[Job], folder: Path) -> Iterator[tuple[Job, str]]:
    """What a run would do with each stage, without doing it."""
    pending: set[str] = set()
    for job in jobs:
        waits = pending.intersection(job.inputs)
        reason = "an input will be remade" if waits else _assess(job, folder)[2]
        if reason:
            pending.update(map(str, job.outputs))
        yield job, reason


def run_study(jobs: list[Job], folder: Path) -> Iterator[tuple[Job, Receipt]]:
    """Run the stages whose inputs, options or code differ from the last run's."""
    draws = any(job.figure_formats or job.is_report for job in jobs)
    with _sole_use_of(folder):
        for runtime, alike in groupby(jobs, lambda job: job.runtime):
            with workers(runtime), drawing_aside() if draws else nullcontext():
                for job in alike:
                    yield job, _bring_up_to_date(job, folder)


def _assess(job: Job, folder: Path) -> tuple[Receipt | None, Signature, str]:
    earlier = Receipt.load(_receipt_path(folder, job))
    given = Signature.of(job)
    read = hashes_by_place(map(Path, earlier.read if earlier else ()))
    return earlier, given, reason_to_run(given.having_read(read), earlier)


def _bring_up_to_date(job: Job, folder: Path) -> Receipt:
    earlier, given, reason = _assess(job, folder)
    log.info("%s: %s", job.stage.name, f"running ({reason})" if reason else "reused")
    if earlier and not reason:
        return earlier
    recordings = RecordingWork(job.inputs, folder / STATE / job.stage.name)
    results = compute(job, recordings)
    written = publish(job, results, figures={})
    recordings.forget_unused()
    main, meta = results[0], results[0].meta
    read = {place_of(name): digest for name, digest in meta.inputs.items()}
    # Hashes date from before the work, so a file edited meanwhile counts as changed next time.
    signature = given.having_read(read)
    receipt = Receipt(
        signature=signature,
        read=tuple(read),
        lookups=recordings.lookups,
        had_failures=recordings.had_failures,
        outputs=hashes_by_place(written),
        summary=meta.summary,
        decisions=meta.decisions,
    )
    if earlier and earlier.signature.options["output"] == signature.options["output"]:
        for outdated in earlier.intact_outputs() - receipt.outputs.keys():
            Path(outdated).unlink()

    def finish(figures: dict[str, Rendering]) -> None:
        outputs = receipt.outputs | hashes_by_place(publish_figures(job, meta, figures))
        receipt.model_copy(update={"outputs": outputs}).save(_receipt_path(folder, job))

    if isinstance(main, Artifact) and job.figure_formats:
        render_aside(main, job.figure_formats, finish)
    else:
        finish({})
    return receipt


def _receipt_path(folder: Path, job: Job) -> Path:
    return folder / STATE / f"{job.stage.name}.json"


@contextmanager
def _sole_use_of(folder: Path) -> Iterator[None]:
    """Runs that share a folder take turns. The system frees the lock of a killed run."""
    with ExitStack() as stack:
        try:
            (folder / STATE).mkdir(parents=True, exist_ok=True)
            lock = FileLock(folder / STATE / "lock")
            try:
                stack.enter_context(lock.acquire(blocking=False))
            except Timeout:
                log.info("waiting for another run in %s", folder)
                stack.enter_context(lock.acquire())
        except OSError as error:
            raise SpdtoolError(
                f"{folder}: cannot be written: {error.strerror}.", "choose another folder with -o."
            ) from error
        for leftover in [*folder.glob(UNFINISHED), *(folder / STATE).rglob(UNFINISHED)]:
            leftover.unlink(missing_ok=True)
        yield
