"""Gives CPython a kernel's `advance` as one flat function, as if it had been written by hand.

Kernels are many small methods, and CPython pays for each call and each attribute. This pastes the
methods' own source into their callers, and keeps fields in local variables. It is only a speed-up:
a call that it cannot paste stays a call, and so does one to code from outside this package.
`print(source_of(kernel))` shows what it makes.
"""

import ast
import copy
import functools
import linecache
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from types import CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

from sarsa_gym.core.digests import PACKAGE, library_of
from sarsa_gym.core.protocol import Constant

# What may appear in a pasted function. Anything with a scope or a name of its own may not.
_PASTABLE = (
    ast.Assign, ast.AugAssign, ast.Expr, ast.If, ast.For, ast.While, ast.Try, ast.Raise, ast.Return,
    ast.Break, ast.Continue, ast.Pass, ast.Name, ast.Constant, ast.Attribute, ast.Subscript,
    ast.Slice, ast.Tuple, ast.Call, ast.keyword, ast.BinOp, ast.BoolOp, ast.UnaryOp, ast.Compare,
    ast.IfExp, ast.JoinedStr, ast.FormattedValue, ast.operator, ast.boolop, ast.unaryop, ast.cmpop,
    ast.expr_context,
)  # fmt: skip


class _Shape(NamedTuple):
    """All that the flat code depends on. Each field has a _Shape, a constant, or None."""

    cls: type
    fields: tuple[tuple[str, Any], ...]
    members: tuple[Any, ...]  # So that a replaced method is noticed.


def inline(kernel: Any) -> Callable[[int], object]:
    """Return a faster equal of `kernel.advance`."""
    return MethodType(_flatten(_shape(kernel)), kernel)


def source_of(kernel: Any) -> str:
    """Return the source of what `inline` gives."""
    return "".join(linecache.getlines(_flatten(_shape(kernel)).__code__.co_filename))


def _shape(kernel: Any) -> _Shape:
    values = ((field, getattr(kernel, field.name)) for field in fields(kernel))
    described = (
        (f.name, v if f.type is Constant else _shape(v) if is_dataclass(v) else None)
        for f, v in values
    )
    members = (m for base in type(kernel).__mro__ for m in vars(base).values())
    return _Shape(
        type(kernel),
        tuple(described),
        tuple(m for m in members if isinstance(m, FunctionType | bool)),
    )


@functools.cache
def _flatten(shape: _Shape) -> Any:
    flat, advance = _Flat(shape), shape.cls.advance  # type: ignore[attr-defined]
    call = ast.parse("self.advance(steps)", mode="eval").body
    if (body := flat.paste(call, [ast.Name("result")])) is None:
        return advance
    text = flat.finish(body)
    name = f"<inlined {advance.__qualname__} {id(flat)}>"
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name  # For tracebacks.
    exec(compile(text, name, "exec"), flat.globals)
    return flat.globals["advance"]


class _Flat:
    """The function being built. Kernel objects are locals named by their paths: `self__task`."""

    def __init__(self, shape: _Shape) -> None:
        self.objects = dict(self._walk("self", shape))
        self.globals: dict[str, Any] = {}
        self.numbers: dict[FunctionType, int] = {}  # Suffixes that keep their locals apart.
        self._open: list[FunctionType] = []

    def _walk(self, path: str, shape: _Shape) -> Iterator[tuple[str, _Shape]]:
        yield path, shape
        for name, part in shape.fields:
            if isinstance(part, _Shape):
                yield from self._walk(f"{path}__{name}", part)

    def shape_of(self, node: ast.AST) -> _Shape | None:
        return self.objects.get(node.id) if isinstance(node, ast.Name) else None

    def paste(self, call: ast.expr, targets: list[ast.expr]) -> list[ast.stmt] | None:
        """Return statements that do `targets = call`, or None if the call must stay."""
        if not isinstance(call, ast.Call) or call.keywords:
            return None
        callee, arguments = call.func, call.args
        function = self.globals.get(callee.id) if isinstance(callee, ast.Name) else None
        if isinstance(callee, ast.Attribute) and (owner := self.shape_of(callee.value)):
            function, arguments = getattr(owner.cls, callee.attr, None), [callee.value, *arguments]
        if not isinstance(function, FunctionType) or function in self._open:
            return None
        tree = _pastable_tree(function)
        if (
            not tree
            or len(arguments) != len(tree.args.args)
            or any(isinstance(a, ast.Starred) for a in arguments)
        ):
            return None
        self._open.append(function)
        statements = _Paster(self, function, copy.deepcopy(tree), targets).run(arguments)
        self._open.pop()
        return statements

    def finish(self, body: list[ast.stmt]) -> str:
        """Return the source, with locals for the fields of objects that no other code can reach."""
        module = ast.Module(body, [])
        uses = [
            n
            for n in ast.walk(module)
            if isinstance(n, ast.Attribute)
            and (shape := self.shape_of(n.value))
            and n.attr in dict(shape.fields)
        ]
        owners = {id(use.value) for use in uses}
        shared = tuple(
            f"{n.id}__"
            for n in ast.walk(module)
            if isinstance(n, ast.Name) and n.id in self.objects and id(n) not in owners
        )
        before = [
            f"{path} = {'.'.join(path.rsplit('__', 1))}" for path in self.objects if path != "self"
        ]
        after, local = [], {}
        for use in uses:
            field = ast.unparse(use)
            if not (name := field.replace(".", "__")).startswith(shared):
                local[id(use)] = ast.Name(name)
                before.append(f"{name} = {field}")
                after += [f"{field} = {name}"] * isinstance(use.ctx, ast.Store)

        class Localise(ast.NodeTransformer):
            def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
                return local.get(id(node)) or self.generic_visit(node)

        lines = ast.unparse(ast.fix_missing_locations(Localise().visit(module))).splitlines()
        block = [
            *dict.fromkeys(before),
            "try:",
            *_indent(lines),
            "finally:",
            *_indent([*dict.fromkeys(after), "pass"]),
        ]
        return "\n".join(["def advance(self, steps):", *_indent([*block, "return result"]), ""])


class _Paster(ast.NodeTransformer):
    """Rewrites one function's body for its place in the flat function."""

    def __init__(
        self, flat: _Flat, function: FunctionType, tree: ast.FunctionDef, targets: list[ast.expr]
    ) -> None:
        self.flat, self.function, self.tree, self.targets = flat, function, tree, targets
        self.number = flat.numbers.setdefault(function, len(flat.numbers))
        self.stored = [
            n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
        ]
        self.aliases: dict[str, ast.expr] = {}

    def run(self, arguments: list[ast.expr]) -> list[ast.stmt]:
        body: list[ast.stmt] = []
        for parameter, argument in zip(self.tree.args.args, arguments, strict=True):
            if isinstance(argument, ast.Name | ast.Constant) and parameter.arg not in self.stored:
                self.aliases[parameter.arg] = argument
            else:
                body.append(ast.Assign([ast.Name(f"{parameter.arg}_{self.number}")], argument))
        if not isinstance(self.tree.body[-1], ast.Return):
            self.tree.body.append(ast.Return(None))
        exits = sum(isinstance(node, ast.Return) for node in ast.walk(self.tree))
        pasted = ast.Module(self.tree.body, [])
        self.generic_visit(pasted)
        lines = [line for line in pasted.body if not isinstance(line, ast.Pass)]
        # Each return has become a break, out of a loop that is needed only for early ones.
        return body + (lines[:-1] if exits == 1 else [ast.While(ast.Constant(True), lines, [])])

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self.aliases:
            return copy.copy(self.aliases[node.id])
        name = f"{node.id}_{self.number}"
        if node.id not in self.function.__code__.co_varnames:
            if node.id not in self.function.__globals__:
                return node  # A builtin.
            self.flat.globals[name] = self.function.__globals__[node.id]
        return ast.Name(name)

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        if not (owner := self.flat.shape_of(node.value)):
            return node
        value = dict(owner.fields).get(node.attr)
        if value is None and library_of(owner.cls) == PACKAGE:
            flag = getattr(owner.cls, node.attr, None)  # Such as `needs_next_action`.
            value = flag if isinstance(flag, bool) else None
        if isinstance(value, _Shape):
            return ast.Name(f"{ast.unparse(node.value)}__{node.attr}")
        return ast.Constant(value) if isinstance(value, int) else node

    def visit_Assign(self, node: ast.Assign) -> list[ast.stmt]:
        value, target = self.visit(node.value), node.targets[0]
        if (
            self.flat.shape_of(value)
            and isinstance(target, ast.Name)
            and self.stored.count(target.id) == len(node.targets) == 1
        ):
            self.aliases[target.id] = value
            return [ast.Pass()]
        return self._assign(list(map(self.visit, node.targets)), value)

    def visit_Expr(self, node: ast.Expr) -> list[ast.stmt]:
        return self._assign([], self.visit(node.value))

    def visit_Return(self, node: ast.Return) -> list[ast.stmt]:
        value = self.visit(node.value) if node.value else ast.Constant(None)
        return [*self._assign(copy.deepcopy(self.targets), value), ast.Break()]

    def _assign(self, targets: list[ast.expr], value: ast.expr) -> list[ast.stmt]:
        if not targets and isinstance(value, ast.Constant):
            return [ast.Pass()]
        return self.flat.paste(value, targets) or [
            ast.Assign(targets, value) if targets else ast.Expr(value)
        ]


def _indent(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]


@functools.cache
def _pastable_tree(function: FunctionType) -> ast.FunctionDef | None:
    code = function.__code__
    if library_of(function) != PACKAGE or any("__" in name for name in code.co_names):
        return None
    tree = _definitions(code.co_filename).get(code)
    if (
        tree is None
        or tree.decorator_list
        or code.co_freevars
        or tree.args.vararg
        or tree.args.kwarg
        or tree.args.kwonlyargs
    ):
        return None
    for node in (node for statement in tree.body for node in ast.walk(statement)):
        if not (
            isinstance(node, _PASTABLE) or (isinstance(node, ast.ExceptHandler) and not node.name)
        ):
            return None
        if isinstance(node, ast.For | ast.While | ast.Try) and any(
            isinstance(n, ast.Return) for n in ast.walk(node)
        ):
            return None
    return tree


@functools.cache
def _definitions(file: str) -> dict[CodeType, ast.FunctionDef]:
    """Map code to its source. A function that was edited after its import matches nothing."""
    try:
        module = ast.parse("".join(linecache.getlines(file)))
        codes = [compile(module, file, "exec", dont_inherit=True)]
    except SyntaxError:
        return {}
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    trees = {(n.name, n.lineno): n for n in ast.walk(module) if isinstance(n, ast.FunctionDef)}
    return {
        c: trees[c.co_name, c.co_firstlineno]
        for c in codes
        if (c.co_name, c.co_firstlineno) in trees
    }
