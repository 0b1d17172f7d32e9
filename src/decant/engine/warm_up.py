"""What a new worker loads while the driver is still checking the recipe and listing the input."""

import sys
import warnings
from importlib import import_module

# Arrow and Numba import these on first use if they are installed, which takes as long as all else that a worker
# loads. Decant needs none of them, and a user's step can still import them afterwards.
_LOOKED_FOR = ("pandas", "scipy", "awkward")


def warm_up() -> None:
    hidden = [name for name in _LOOKED_FOR if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import_module("decant.engine.task")
        import_module("pyarrow").array([0])
        with warnings.catch_warnings(action="ignore"):
            import_module("numba.core.registry").cpu_target.target_context.refresh()
    finally:
        for name in hidden:
            del sys.modules[name]
