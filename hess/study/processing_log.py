"""The record of everything dropped, imputed or assumed, for the log, run file and report."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field

from hess.core.records import stored_as

log = logging.getLogger(__name__)
MAX_NAMES_SHOWN = 5


@stored_as(message="message", names="names", warning="warning")
@dataclass(frozen=True)
class LogEntry:
    message: str  # a whole sentence without its full stop: "Dropped 3 constant predictors"
    names: list[str]
    warning: bool

    def __str__(self) -> str:
        shown = ", ".join(self.names[:MAX_NAMES_SHOWN])
        ending = ", ..." if len(self.names) > MAX_NAMES_SHOWN else "."
        return f"{self.message}: {shown}{ending}" if shown else f"{self.message}."


@stored_as(entries="entries")
@dataclass
class ProcessingLog:
    entries: list[LogEntry] = field(default_factory=list)

    def add_entry(self, message: str, names: Iterable[str] = (), *, warning: bool = False) -> None:
        entry = LogEntry(message, [str(name) for name in names], warning)
        self.entries.append(entry)
        self.emit_entry(entry)

    def emit_entry(self, entry: LogEntry) -> None:
        if entry.warning:
            log.warning("Warning: %s", entry)
        else:
            log.info("%s", entry)

    def add_counted_entry(
        self, message: str, names: Iterable[str], *, warning: bool = False
    ) -> None:
        """Log `names`, if any. In `message`, `{n}` is their count and `{s}` the plural suffix."""
        names = list(names)
        if names:
            message = message.replace("{n}", f"{len(names):,}")
            self.add_entry(message.replace("{s}", "s" * (len(names) > 1)), names, warning=warning)


class SilentProcessingLog(ProcessingLog):
    """Records entries without logging them, for files whose first read was already logged."""

    def emit_entry(self, entry: LogEntry) -> None:
        pass
