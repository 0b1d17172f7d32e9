"""A quick start for a process that is Decant's own: a worker, or a command."""

import gc
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from importlib.abc import MetaPathFinder


class _Hide(MetaPathFinder):
    """Arrow and Numba import these on first use if they are installed, which doubles a worker's start.

    Decant needs none of them there, and a user's step can still import them afterwards. Arrow remembers their absence,
    so this is not for a user's own process.
    """

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name in ("pandas", "scipy", "awkward"):
            raise ModuleNotFoundError(name)


class _BeforeKernels(MetaPathFinder):
    """Numba takes 100 MB, so it waits until something needs a kernel."""

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "decant.kernels":
            with _starting(), warnings.catch_warnings(action="ignore"):
                import_module("numba.core.registry").cpu_target.target_context.refresh()


def load_engine() -> None:
    with _starting():
        import_module("decant.engine.task")


@cache
def skip_needless_imports() -> None:
    """Call it once a user's steps are loaded, so that Arrow knows of pandas if they use it."""
    with _starting():
        import_module("pyarrow").array([0])
    sys.meta_path.insert(0, _BeforeKernels())


@cache
def show_arrow_pandas() -> None:
    """For a user's step. Until Arrow looks for pandas again, it takes a Series for a list, and its gaps for numbers."""
    with suppress(ImportError):
        import_module("pyarrow").array([0]).to_pandas()


@contextmanager
def _starting() -> Iterator[None]:
    """Loading libraries makes many lasting objects and no garbage."""
    sys.meta_path.insert(0, hide := _Hide())
    gc.disable()
    try:
        yield
    finally:
        sys.meta_path.remove(hide)
        gc.freeze()
        gc.enable()
