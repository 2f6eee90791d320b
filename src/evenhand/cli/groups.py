"""Options that several commands share, each under its own heading in the help."""

from typing import Annotated

from cyclopts import Group, Parameter

from evenhand.cli.outputs import Outputs
from evenhand.options import FitOptions
from evenhand.votes.options import ReadOptions

Writing = Annotated[Outputs, Parameter(name="*", group=Group("Writing", sort_key=1))]
Fitting = Annotated[FitOptions, Parameter(name="*", group=Group("Fitting", sort_key=2))]
Reading = Annotated[ReadOptions, Parameter(name="*", group=Group("Reading", sort_key=3))]
