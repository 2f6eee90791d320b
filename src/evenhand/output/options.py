"""What the user may choose about writing. This module stays light: `--help` imports it."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class WriteOptions:
    """How to write.

    Parameters
    ----------
    replace_table
        Allow replacing a database table that evenhand did not make.
    """

    replace_table: bool = False


DEFAULTS = WriteOptions()
