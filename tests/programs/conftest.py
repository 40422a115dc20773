import signal

import pytest


@pytest.fixture(autouse=True)
def _heeded_signals():
    """A shell starts a job in the background with some signals ignored, and its children inherit that."""
    numbers = [signal.SIGINT, signal.SIGQUIT, signal.SIGHUP]
    ignored = [number for number in numbers if signal.getsignal(number) == signal.SIG_IGN]
    for number in ignored:
        signal.signal(number, lambda *_: None)
    yield
    for number in ignored:
        signal.signal(number, signal.SIG_IGN)
