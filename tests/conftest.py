import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from evenhand.cli import main

# No deadline: the first example may have to compile a kernel.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_logs():
    """The folder of real vote logs."""
    folder = os.environ.get("EVENHAND_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("EVENHAND_DATA does not name the folder of real logs")
    return Path(folder).resolve()


@dataclass
class Ran:
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys):
    """Run the command line in this process."""

    def run_command(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stopped:
            status = stopped.code
        return Ran(status, *capsys.readouterr())

    return run_command
