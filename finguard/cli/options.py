"""The options that several commands share."""

from collections.abc import Mapping
from typing import Annotated

import typer

from finguard.errors import InputError

# Typer does not resolve aliases that are declared with the `type` statement.
CollectionOption = Annotated[
    str, typer.Option("--collection", "-c", metavar="NAME", help="The collection to use.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
ResultCountOption = Annotated[int, typer.Option("-k", "--k", min=1, help="How many results to return.")]


def reject_options(values_by_flag: Mapping[str, object], condition: str) -> None:
    """Raise `InputError` for the first option that is not None, because it would be ignored.

    Args:
        values_by_flag: The parsed value of each inapplicable option.
        condition: When they do not apply, such as "with --undo".
    """
    for flag, value in values_by_flag.items():
        if value is not None:
            raise InputError(f"{flag} has no effect {condition}.", code="inapplicable_option", option=flag)
