"""The process around the command line: its streams, and how it ends."""

import gc
import io
import logging
import os
import signal
import sys
import warnings


def main() -> None:
    """Run the command line, and exit with its status."""
    # The search has its own threads, and idle BLAS threads would spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A failure is one line, which Dask's logs would bury. Only this process is ours to quieten.
    logging.disable(logging.ERROR)
    warnings.filterwarnings("ignore", module="distributed")
    # Imports make many objects and no garbage, so frequent collections would only slow them.
    gc.set_threshold(50_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="surrogateescape")
    # As an exception, so that a file which is half written is removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        from bnnsolve.cli import run

        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = 130
    try:
        sys.stdout.flush()
    except OSError as error:
        # What is still in the buffer would fail once more, and loudly, when Python exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1 if status or isinstance(error, BrokenPipeError) else f"error: {error.strerror}")
    gc.freeze()  # spares the last collection
    sys.exit(status)


if __name__ == "__main__":
    main()
