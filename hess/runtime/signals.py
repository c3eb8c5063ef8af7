"""The signals with which a user or a scheduler asks a run to save its work and stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOP_SIGNALS = (signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2, signal.SIGINT)
_received: list[str] = []


def _record_signal(signal_number: int, frame: object) -> None:
    name = signal.Signals(signal_number).name
    if signal_number == signal.SIGINT and name in _received:
        raise KeyboardInterrupt
    _received.append(name)


@contextmanager
def capture_stop_signals() -> Iterator[list[str]]:
    """Collect the names of stop signals; a second Ctrl-C interrupts at once. May be nested."""
    if threading.current_thread() is not threading.main_thread():
        yield _received
        return
    previous_handlers = {
        signal_number: signal.signal(signal_number, _record_signal)
        for signal_number in STOP_SIGNALS
    }
    try:
        yield _received
    finally:
        for signal_number, handler in previous_handlers.items():
            if signal.getsignal(signal_number) is _record_signal:
                signal.signal(signal_number, handler)
        if _record_signal not in previous_handlers.values():
            _received.clear()


def ignore_stop_signals() -> None:
    """Ignore `STOP_SIGNALS` until the process exits."""
    for signal_number in STOP_SIGNALS:
        signal.signal(signal_number, signal.SIG_IGN)
