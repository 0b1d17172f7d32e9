"""Numba decorators: kernels are compiled once per machine, by one process, and cached on disk."""

import os
import re
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from filelock import FileLock
from llvmlite.binding import get_host_cpu_name
from xxhash import xxh3_64_hexdigest

from decant.cache import cache_folder
from decant.compiler import Compiler
from decant.errors import DecantError

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCE_ROOT = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from (decant[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_QUIET_SECONDS = 90
_compiled = partial(numba.njit, pipeline_class=Compiler, error_model="numpy", no_cfunc_wrapper=True)


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls."""
    folder = _kernel_folder(function.__module__)
    # Numba reads the folder at decoration, and the user's own kernels should keep theirs.
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        dispatcher = _compiled(cache=True, nogil=True, **options)(function)
    finally:
        numba.config.CACHE_DIR = users_folder
    if not numba.config.DISABLE_JIT:
        dispatcher.compile = _one_process_compiles(dispatcher.compile, folder / function.__name__)
    return cast(Function, dispatcher)


def helper(function: Function, **options: Any) -> Function:
    """Compile a function that only kernels call, and that allocates and returns no array.

    Without reference counting, passing arrays to it costs nothing. Python can call its `py_func`.
    """
    return cast(Function, _compiled(**{"_nrt": False, "no_cpython_wrapper": True} | options)(function))


def inline(function: Function) -> Function:
    """A helper so small or so hot that it is always inlined."""
    return helper(function, forceinline=True)


def _one_process_compiles(compile_or_load: Callable[[Any], Any], stem: Path) -> Callable[[Any], Any]:
    def compile_once(signature: Any) -> Any:
        compiled = stem.with_suffix("." + xxh3_64_hexdigest(str(signature).encode()))
        if compiled.exists():
            return compile_or_load(signature)
        with FileLock(stem.with_suffix(".lock"), is_singleton=True):
            if not compiled.exists():
                _announce_compiling()
            entry_point = compile_or_load(signature)
            compiled.touch()
        return entry_point

    return compile_once


def _announce_compiling() -> None:
    """Say it once for all the kernels and workers of a run."""
    announced = cache_folder("kernels") / "announced"
    with FileLock(announced.with_suffix(".lock")):
        if announced.exists() and time.time() - announced.stat().st_mtime < _QUIET_SECONDS:
            return
        announced.touch()
    clear_line = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(f"{clear_line}Compiling kernels for this machine. This happens once, in under a minute.", file=sys.stderr)


@cache
def _kernel_folder(module: str) -> Path:
    """Numba's own cache key misses the bounds flag and changes to a callee in another file."""
    sources: dict[str, bytes] = {}
    _collect_sources(module, sources)
    machine = f"{numba.__version__} {numba.config.BOUNDSCHECK} {sys.version} {get_host_cpu_name()} {_SOURCE_ROOT}"
    key = xxh3_64_hexdigest(b"".join([machine.encode(), *sources.values()]))
    if not os.access(folder := cache_folder("kernels", f"{module}-{key}"), os.W_OK):
        # Numba would turn to the install folder, and to its own key.
        raise DecantError(f"Cannot write to {folder}. Set DECANT_CACHE to a writable folder.")
    return folder


def _collect_sources(module: str, sources: dict[str, bytes]) -> None:
    path = _SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py")
    if module in sources or not path.is_file():
        return
    sources[module] = path.read_bytes()
    for parent, names in _IMPORT.findall(sources[module]):
        if _SOURCE_ROOT.joinpath(*parent.decode().split(".")).is_dir():
            for name in re.findall(r"\w+", names.decode()):
                _collect_sources(f"{parent.decode()}.{name}", sources)
        else:
            _collect_sources(parent.decode(), sources)
