"""What a new worker loads while the driver is still checking the recipe and listing the input."""

from importlib import import_module


def warm_up() -> None:
    import_module("decant.engine.task")
    import_module("numba.core.registry").cpu_target.target_context.refresh()
