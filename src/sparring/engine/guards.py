"""What the compiler adds to users' rules: bounds checks, an error's line, and a way out of loops.

Numba's functions return a status, where any positive number means an exception. A guarded rule
returns a number that stands for the line, its site. That costs nothing until something fails. A
site does not depend on where the file lies, so cached code still serves a copy of the game.
"""

import ctypes
import operator
import threading
import time
import zlib
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np
from llvmlite import binding
from llvmlite import ir as llvm
from numba import types
from numba.core import callconv, cgutils, compiler, cpu, ir, lowering, typed_passes
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.compiler_machinery import register_pass
from numba.extending import is_jitted

from sparring.engine.fingerprints import fingerprint, nested
from sparring.engine.threads import raise_if_stopped

TICK_SECONDS = 0.1
PATIENCE = 20
"""A loop that has run for this many ticks, in one world, looks at each tick whether to stop."""
FREE_TURNS = 64
"""A loop does not look at the clock before this turn, so short ones compile as they would have."""
STACK_BYTES = 1 << 20
"""What a recursion may take. It is half of the smallest stack, which is that of Windows."""
ELEMENTWISE = "_elementwise"
"""Ends the name of a ufunc's kernel. Numba drops the errors of those, and guarded rules do not."""

_OUR_SITES, _USERS_SITES = 1 << 29, 1 << 30
_PACKAGE = Path(__file__).parents[1]
_INT32, _INT64 = llvm.IntType(32), llvm.IntType(64)
_DIVISIONS = (operator.floordiv, operator.mod, divmod)
_WHOLE = (types.Integer, types.Boolean)

_ticks = ctypes.c_int64()
_failure = threading.local()
_note_site = partial(setattr, _failure, "site")  # No bytecode, so no signal can come before it.
_clock: threading.Thread | None = None
_stack_top = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_tss_alloc", ctypes.pythonapi))()
"""The key under which each thread keeps the highest address at which a recursion began."""
ctypes.pythonapi.PyThread_tss_create(ctypes.c_void_p(_stack_top))

# By name, because an address would keep the code out of the disk cache.
binding.add_symbol("sparring_ticks", ctypes.addressof(_ticks))
binding.add_symbol("sparring_stack_top", _stack_top)
binding.add_symbol("sparring_note_site", id(_note_site))
binding.add_symbol("sparring_raise_if_stopped", id(raise_if_stopped))


def is_users(code: CodeType) -> bool:
    return not Path(code.co_filename).is_relative_to(_PACKAGE)


def start_clock() -> None:
    """Guarded loops tell time by a counter, which this thread advances."""
    global _clock

    def tick() -> None:
        while True:
            time.sleep(TICK_SECONDS)
            _ticks.value += 1

    if _clock is None or not _clock.is_alive():  # A forked process has lost it.
        _clock = threading.Thread(target=tick, name="sparring-clock", daemon=True)
        _clock.start()


def failed_line(rules: Iterable[CodeType], status: int = 0) -> tuple[CodeType, int] | None:
    """The rule and the line that raised this thread's last exception in guarded code.

    Where other compiled code called the rules, give the `status` that they returned.
    """
    site = vars(_failure).pop("site", max(status, 0))
    for code in (inner for rule in rules for inner in nested(rule)) if site else ():
        for line, candidate in _sites(code).items():
            if candidate == site:
                return code, line
    return None


def _sites(code: CodeType) -> dict[int, int]:
    """The site of each line. Those of users' lines are greater than ours."""
    first = _USERS_SITES if is_users(code) else _OUR_SITES
    rule = zlib.crc32(f"{code.co_name}{fingerprint(code)}".encode())
    lines = {line for inner in nested(code) for _, _, line in inner.co_lines() if line}
    return {line: first + (rule + line - code.co_firstlineno) % _OUR_SITES for line in lines}


class _CallConv(callconv.CPUCallConv):
    """Puts the site of the line being compiled, `builder.site`, into the status of its errors."""

    def _return_errcode_raw(self, builder: Any, code: Any) -> None:
        if code is callconv.RETCODE_USEREXC and hasattr(builder, "site"):
            code = _INT32(builder.site)
        super()._return_errcode_raw(builder, code)

    def return_status_propagate(self, builder: Any, status: Any) -> None:
        # The innermost line stands, unless it is ours and this is not.
        if hasattr(builder, "site"):
            first = _INT32(min(builder.site & -_OUR_SITES, _USERS_SITES))
            is_better = builder.icmp_unsigned("<", status.code, first)
            code = builder.select(is_better, _INT32(builder.site), status.code)
            status = status._replace(code=code)
        super().return_status_propagate(builder, status)

    def call_function(self, builder: Any, callee: Any, *arguments: Any, **options: Any) -> Any:
        status, result = super().call_function(builder, callee, *arguments, **options)
        if ELEMENTWISE in callee.name:
            with cgutils.if_unlikely(builder, status.is_error):
                self.return_status_propagate(builder, status)
        return status, result

    def raise_error(self, builder: Any, pyapi: Any, status: Any) -> None:
        with builder.if_then(status.is_user_exc):
            _call_note_site(pyapi, status.code)
        super().raise_error(builder, pyapi, status)


class _Context(cpu.CPUContext):
    call_conv = property(_CallConv)

    def get_constant_generic(self, builder: Any, kind: Any, value: Any) -> Any:
        """Numba would call a function in a tuple through a C wrapper, which drops its errors."""
        if isinstance(kind, types.FunctionType) and is_jitted(value):
            own = types.Dispatcher(value)
            return self.cast(builder, self.get_constant_generic(builder, own, value), own, kind)
        return super().get_constant_generic(builder, kind, value)


class _Lower(lowering.Lower):
    def init(self) -> None:
        super().init()
        self.context.__class__ = _Context  # It is this function's own copy.
        is_guarded = self.flags.boundscheck
        self._sites = _sites(self.func_ir.func_id.code) if is_guarded else {}
        self._loops = compute_cfg_from_blocks(self.blocks).loops() if is_guarded else {}
        self._counters: dict[int, tuple[Any, Any]] = {}

    def pre_block(self, block: Any) -> None:
        super().pre_block(block)
        for header, loop in self._loops.items():
            if header not in self._counters:
                turns, deadline = (cgutils.alloca_once(self.builder, _INT64) for _ in range(2))
                self._counters[header] = turns, deadline
            if any(self.blocks[entry] is block for entry in loop.entries):
                self.builder.store(_INT64(0), self._counters[header][0])
            if self.blocks[header] is block:
                self._enter_line(block.loc)
                self._watch_clock(*self._counters[header])

    def lower_inst(self, inst: Any) -> None:
        self._enter_line(inst.loc)
        try:
            if self._sites:
                self._check_what_numba_does_not(inst)
            if not (self._sites and self._fill_array_field(inst)):
                super().lower_inst(inst)
        except Exception as error:
            error.add_note(f'File "{inst.loc.filename}", line {inst.loc.line}')
            raise

    def _enter_line(self, place: Any) -> None:
        if place.line in self._sites:
            self.builder.site = self._sites[place.line]

    def _watch_clock(self, turns: Any, deadline: Any) -> None:
        builder = self.builder
        turn = builder.load(turns)
        builder.store(builder.add(turn, _INT64(1)), turns)
        with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", turn, _INT64(FREE_TURNS))):
            ticks = self.context.get_c_value(builder, _INT64, "sparring_ticks")
            now = builder.load_atomic(ticks, "monotonic", 8)
            with builder.if_then(builder.icmp_unsigned("==", turn, _INT64(FREE_TURNS))):
                builder.store(builder.add(now, _INT64(PATIENCE)), deadline)
            is_late = builder.icmp_signed(">", now, builder.load(deadline))
            with cgutils.if_unlikely(builder, is_late):
                builder.store(now, deadline)
                site = _INT32(getattr(builder, "site", 0))
                with builder.if_then(builder.call(self._asker(), [site])):
                    self.call_conv.return_exc(builder)

    def _asker(self) -> Any:
        """A function that lets Python handle its signals, and says whether it raised."""
        kind = llvm.FunctionType(cgutils.bool_t, [_INT32])
        function = cgutils.get_or_insert_function(self.module, kind, "sparring_must_stop")
        if function.is_declaration:
            function.linkage = "linkonce_odr"
            function.attributes.add("noinline")
            function.attributes.add("cold")
            builder = llvm.IRBuilder(function.append_basic_block())
            pyapi = self.context.get_python_api(builder)
            lock = pyapi.gil_ensure()
            _call_note_site(pyapi, function.args[0])
            result = pyapi.call_function_objargs(
                pyapi.get_c_object("sparring_raise_if_stopped"), []
            )
            pyapi.decref(result)
            pyapi.gil_release(lock)
            builder.ret(cgutils.is_null(builder, result))
        return function

    def _check_what_numba_does_not(self, inst: Any) -> None:
        """An index into `flat`, a result's shape, an integer divisor and a recursion's depth."""
        match inst:
            case ir.SetItem():
                self._check_flat(inst.target, inst.index)
            case ir.StaticSetItem():
                self._check_flat(inst.target, inst.index_var)
            case ir.Assign(value=ir.Expr(op="getitem") as read):
                self._check_flat(read.value, read.index)
            case ir.Assign(value=ir.Expr(op="static_getitem") as read):
                self._check_flat(read.value, read.index_var)
            case ir.Assign(value=ir.Expr(op="inplace_binop") as update):
                self._check_shapes(update.lhs, update.rhs)
                self._check_division(update.immutable_fn, update.lhs, update.rhs)
            case ir.Assign(value=ir.Expr(op="binop") as operation):
                self._check_division(operation.fn, operation.lhs, operation.rhs)
            case ir.Assign(value=ir.Expr(op="call") as call):
                if isinstance(callee := self.typeof(call.func.name), types.RecursiveCall):
                    self._check_stack()
                ufunc = getattr(callee, "typing_key", None)
                if len(call.args) == 2:
                    self._check_division(ufunc, *call.args)
                if isinstance(ufunc, np.ufunc) and len(call.args) > ufunc.nin:
                    for given in call.args[: ufunc.nin]:
                        self._check_shapes(call.args[ufunc.nin], given)

    def _check_division(self, operation: Any, *operands: Any) -> None:
        """NumPy would give 0. A float's infinity needs no check here, since it stays visible."""
        kinds = [self.typeof(operand.name) for operand in operands]
        if operation in _DIVISIONS and all(isinstance(kind, _WHOLE) for kind in kinds):
            with cgutils.if_zero(self.builder, self._cast_var(operands[1], types.int64)):
                self.call_conv.return_user_exc(
                    self.builder, ZeroDivisionError, ("integer division or modulo by zero",)
                )

    def _check_stack(self) -> None:
        builder = self.builder
        key = self.context.get_c_value(builder, _INT64, "sparring_stack_top")

        def storage(verb: str, result: Any, *arguments: Any) -> Any:
            kind = llvm.FunctionType(result, [argument.type for argument in arguments])
            function = cgutils.get_or_insert_function(self.module, kind, f"PyThread_tss_{verb}")
            return builder.call(function, arguments)

        here = builder.ptrtoint(cgutils.alloca_once(builder, _INT64), _INT64)
        known = storage("get", _INT64, key)
        top = builder.select(builder.icmp_unsigned(">", here, known), here, known)
        storage("set", _INT32, key, top)
        is_deep = builder.icmp_unsigned(">", builder.sub(top, here), _INT64(STACK_BYTES))
        with cgutils.if_unlikely(builder, is_deep):
            self.call_conv.return_user_exc(builder, RecursionError, ("the calls nest too deeply",))

    def _check_flat(self, flat: Any, index: Any) -> None:
        if isinstance(kind := self.typeof(flat.name), types.NumpyFlatType):
            length = self.context.get_function(len, types.intp(kind))
            size = length(self.builder, [self.loadvar(flat.name)])
            at = self._cast_var(index, types.intp)
            cgutils.do_boundscheck(self.context, self.builder, at, size)

    def _check_shapes(self, *arrays: Any) -> None:
        builder, kinds = self.builder, [self.typeof(array.name) for array in arrays]
        if not all(isinstance(kind, types.Array) for kind in kinds):
            return
        shapes = []
        for array, kind in zip(arrays, kinds, strict=True):
            parts = self.context.make_array(kind)(self.context, builder, self.loadvar(array.name))
            shapes.append(cgutils.unpack_tuple(builder, parts.shape)[::-1])
        for own, other in zip(*shapes, strict=False):
            differs = [builder.icmp_signed("!=", other, fit) for fit in (own, own.type(1))]
            with cgutils.if_unlikely(builder, builder.and_(*differs)):
                self.call_conv.return_user_exc(builder, ValueError, ("the shapes differ",))

    def _fill_array_field(self, inst: Any) -> bool:
        """`record.field = array` as NumPy does it. Numba copies bytes, whatever their number."""
        if not isinstance(inst, ir.SetAttr | ir.StaticSetItem):
            return False
        name = inst.attr if isinstance(inst, ir.SetAttr) else inst.index
        record, given = self.typeof(inst.target.name), self.typeof(inst.value.name)
        if not (isinstance(record, types.Record) and isinstance(name, str)):
            return False
        if not isinstance(field := record.typeof(name), types.NestedArray) or field == given:
            return False
        context, builder, whole = self.context, self.builder, self.loadvar(inst.target.name)
        array = context.get_getattr(record, name)(context, builder, record, whole, name)
        arguments = [array, self.loadvar(inst.value.name)]
        context.compile_internal(builder, _fill, types.void(field, given), arguments)
        return True


def _fill(array: Any, values: Any) -> None:
    array[:] = values


def _call_note_site(pyapi: Any, site: Any) -> None:
    number = pyapi.long_from_signed_int(site)
    pyapi.decref(pyapi.call_function_objargs(pyapi.get_c_object("sparring_note_site"), [number]))
    pyapi.decref(number)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "sparring_guarded_lowering"
    lowering_class = _Lower


class GuardedCompiler(compiler.CompilerBase):
    """For all the functions of a program. It guards those that are compiled with `boundscheck`."""

    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, about)
            for step, about in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        try:
            return super().compile_extra(function)
        except Exception as error:  # Some of Numba's errors name no place at all.
            code = function.__code__
            error.add_note(f'File "{code.co_filename}", line {code.co_firstlineno}')
            raise
