"""Show progress: a bar with the time left on a terminal, plain log lines otherwise."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from hess.core.protocols import Progress

log = logging.getLogger(__name__)
LOG_INTERVAL_SECONDS = 20


@contextmanager
def open_progress_display() -> Iterator[Callable[[Progress], None]]:
    if not (sys.stderr.isatty() and log.isEnabledFor(logging.INFO)):
        yield _ProgressLogger()
        return
    from tqdm import tqdm

    with tqdm(leave=False, dynamic_ncols=True, smoothing=0.05) as bar:

        def update_bar(progress: Progress) -> None:
            if bar.unit != (unit := f" {progress.unit}"):
                bar.reset()
                bar.unit, bar.n, bar.last_print_n = unit, progress.completed, progress.completed
            bar.total = progress.expected
            bar.set_postfix_str(progress.detail, refresh=False)
            bar.update(progress.completed - bar.n)

        yield update_bar


class _ProgressLogger:
    def __init__(self) -> None:
        self.last_logged: tuple[float, Progress] | None = None

    def __call__(self, progress: Progress) -> None:
        now = time.monotonic()
        if self.last_logged is None or self.last_logged[1].unit != progress.unit:
            self.last_logged = (now, progress)
        previous_time, previous = self.last_logged
        if now - previous_time < LOG_INTERVAL_SECONDS or progress.completed <= previous.completed:
            return
        seconds_per_unit = (now - previous_time) / (progress.completed - previous.completed)
        remaining_seconds = (progress.expected - progress.completed) * seconds_per_unit
        parts = [
            f"{progress.completed:,} of about {progress.expected:,} {progress.unit}",
            progress.detail,
            f"{timedelta(seconds=round(remaining_seconds))} left",
        ]
        log.info("%s.", ", ".join(filter(None, parts)))
        self.last_logged = (now, progress)
