"""How kernels are compiled and kept on disk."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from sparring.engine.compiler import Compiler
from sparring.engine.target import target

_SOURCES = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
_VERSION = hashlib.sha256(_SOURCES + target().encode()).hexdigest()[:12]


def _kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Numba's cache sees only a kernel's own file, so this one is named after the whole package."""
    options |= {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "nsz"}}

    def decorate(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{_VERSION}"
        return numba.njit(function, pipeline_class=Compiler, **{"cache": True, **options})

    return decorate


compiled = _kernel()
lean = _kernel(_nrt=False, no_cfunc_wrapper=True)
"""For a kernel that allocates nothing. It counts no references, and compiles much sooner."""
inner = _kernel(_nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True, cache=False)
"""The same, for one that only kernels call."""
