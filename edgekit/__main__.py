"""Starts the command line as a program."""

import signal
import sys


def run() -> None:
    """A signal that comes while the command line is being imported is noted, and acted on after that."""
    received: list[int] = []
    taken = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
    for each in taken:
        if signal.getsignal(each) != signal.SIG_IGN:
            signal.signal(each, lambda number, _: received.append(number))
    try:
        from edgekit.cli import main

        main(prog_name="edgekit", received=received)
    except Exception as problem:  # Not even the modules that report errors can be imported.
        sys.stderr.write(f"error [internal-error] edgekit cannot start: {problem!r}. Install it again.\n")
        sys.exit(3)
    finally:
        for each in taken:  # The exit status is decided, and a late signal must not replace it.
            signal.signal(each, signal.SIG_IGN)


if __name__ == "__main__":
    run()
