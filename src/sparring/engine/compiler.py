"""Numba's compiler, less the work that is wasted on a function that only compiled code calls.

Numba optimises each function and makes machine code of it, and then does both again inside every
caller. Here that happens once, in the function that Python calls.
"""

import gc
from typing import Any

from llvmlite import binding
from numba.core import codegen, compiler


class _Library(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """The passes over the whole module include these."""
        module.data_layout = self._codegen._data_layout


class _InnerLibrary(_Library):
    _final_module: Any

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        """Its callers get all of it. The engine gets only the variable that Numba writes to."""
        self._finalized = True
        self._finalize_dynamic_globals()
        whole, self._shared_module = self._final_module, self._get_module_for_linking()
        names = [own.name for own in whole.global_variables if "NumbaEnv" in own.name]
        text = "\n".join(f'@"{name}" = common global i64 0' for name in names)
        self._final_module = binding.parse_assembly(text)
        super()._finalize_final_module()


class Compiler(compiler.Compiler):
    """A function without a wrapper for Python gets no machine code, and cannot be cached."""

    def compile_extra(self, function: Any) -> Any:
        kind = _InnerLibrary if self.state.flags.no_cpython_wrapper else _Library
        self.state.library = kind(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        was_collecting = gc.isenabled()
        gc.disable()  # Compiling makes millions of objects, and few are garbage.
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()
