"""Text from the input, made safe to show."""


def printable(text: str) -> str:
    """With control characters spelt out: on a terminal they would act, and in SVG they are not valid."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
