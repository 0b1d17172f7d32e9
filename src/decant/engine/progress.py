"""How a run tells that it advances."""


class Progress:
    """This one says nothing; the command's draws a bar. Calls may come from any thread, one at a time."""

    def start(self, title: str, total: int, done: int, unit: str) -> None:
        """A stage or phase begins, of which an earlier attempt has `done` some. `unit` is "bytes" or "tasks"."""

    def advance(self, amount: float) -> None:
        """Some more of it is done."""
