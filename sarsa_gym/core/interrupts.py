"""Making sure that Ctrl-C is not lost."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def insisting_on_ctrl_c() -> Iterator[Callable[[], None]]:
    """Yield a check that raises KeyboardInterrupt again if the first one was swallowed.

    Imports, finalisers and some of numpy's and numba's C code discard exceptions.
    """
    pressed = False

    def note(number: int, frame: object) -> None:
        nonlocal pressed
        pressed = True
        raise KeyboardInterrupt

    def check() -> None:
        if pressed:
            raise KeyboardInterrupt

    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield check
        return
    try:
        signal.signal(signal.SIGINT, note)
        yield check
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
