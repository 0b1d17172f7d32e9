"""Text from the input, made safe to show."""

import re

# Fewer than `str.isprintable` refuses: prose needs its no-break spaces and joiners.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """With control characters spelt out: on a terminal they would act, and in SVG they are not valid."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)
