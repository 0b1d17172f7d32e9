"""Errors whose message is written for the user; the command prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class DecantError(Exception):
    """The work failed."""

    exit_status = 1


class UsageError(DecantError):
    """The call, the recipe or the choice of input is wrong."""

    exit_status = 2


def unknown_name(kind: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a misspelt name, with the nearest right one."""
    names = list(known)
    nearest = get_close_matches(name.lower(), names, n=1)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return UsageError(f"Unknown {kind} '{name}'.{hint} Known: {', '.join(names) or 'none'}.")


def missing_extra(feature: str, extra: str) -> UsageError:
    return UsageError(f"{feature} needs the '{extra}' extra. In Decant's checkout, run: pip install '.[{extra}]'")
