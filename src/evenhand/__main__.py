"""The process behind the `evenhand` command."""

import gc


def run() -> int:
    # Imports make millions of lasting objects, and searching them for garbage, on the way and
    # again on exit, takes a fifth of a small run.
    gc.set_threshold(200_000)
    from evenhand.cli import main

    status = main()
    gc.freeze()
    return status


if __name__ == "__main__":
    raise SystemExit(run())
