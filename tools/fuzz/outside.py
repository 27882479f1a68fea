"""Memory that is set up before the call: globals, and what they point to.

With `globals` it has one name. With `aliases` it is written under one name and read
under another. Only the main function's statements write it, so that the callees in
expressions stay free of side effects.
"""

from collections.abc import Callable
from dataclasses import replace

from callees import TRIPS, Library
from expressions import bounded, element, integer, leaf
from hosts import BYTES, Host, copy
from kernels import BUFFER_LENGTH
from launchers import define_launcher
from scope import LENGTH, Scope
from staging import define_refill
from statements import inside, use
from tree import Node, Part, node

STEPS = 3


def variable(library: Library, declaration: str) -> str:
    """Declares a global, for which `$` stands, once for each type of real."""
    name = library.dice.name("global")
    library.declare(name, f"template <class T> {declaration.replace('$', name)};")
    return f"{name}<T>"


def pointer(library: Library, value: str = "") -> str:
    """A global pointer, which may lie in a struct."""
    if library.dice.chance(0.6):
        name = variable(library, "T *$")
    else:
        kind = library.dice.name("State")
        library.declare(
            kind, f"template <class T> struct {kind} {{ int size; T *data; }};"
        )
        name = variable(library, f"{kind}<T> $") + ".data"
    if value:
        library.startup.append(f"{name} = {value};")
    return name


def fill(array: str, length: int) -> str:
    return f"for (int j = 0; j < {length}; ++j) {array}[j] = 0.3 + 0.001 * j;"


def add_device_constants(library: Library) -> None:
    dice = library.dice
    if not dice.has("globals"):
        return
    table = dice.name("table")
    space = dice.pick("__constant__", "__device__")
    library.declare(table, f"{space} double {table}[{LENGTH}];")
    library.startup += [
        f"double values[{LENGTH}]; {fill('values', LENGTH)}",
        f"cudaMemcpyToSymbol({table}, values, sizeof values);",
    ]
    library.device_inputs = (f"T({table}[@{LENGTH}@])",)


def add_host_memory(library: Library) -> None:
    dice = library.dice
    if dice.has("globals"):
        for add in dice.sample((host_array, host_constants), dice.randint(1, 2)):
            add(library)
    if dice.has("aliases"):
        if dice.chance(0.5):
            whole = variable(library, f"T $[{LENGTH + 1}]")
        else:
            whole = pointer(library, f"new T[{LENGTH + 1}]")
            library.shutdown.append(f"delete[] {whole};")
        library.startup.append(fill(whole, LENGTH + 1))
        names = [whole, pointer(library, f"{whole} + {dice.randrange(2)}")]
        dice.shuffle(names)
        dice.pick(pass_through, redraw)(library, *names)


def host_array(library: Library) -> None:
    array = variable(library, f"T $[{LENGTH}]")
    library.startup.append(fill(array, LENGTH))
    pass_through(library, array, array)


def host_constants(library: Library) -> None:
    if library.dice.chance(0.6):
        noise = variable(library, f"T *const $ = new T[{LENGTH}]")
    else:
        noise = pointer(library, f"new T[{LENGTH}]")
        library.shutdown.append(f"delete[] {noise};")
    library.startup.append(fill(noise, LENGTH))
    redraw(library, noise, noise)


def pass_through(library: Library, written: str, read: str) -> None:
    """Derivatives go in under one name and come out under the other."""
    dice, name = library.dice, library.dice.name("update")
    target, source = (f"{array}[@{LENGTH}@]" for array in (written, read))
    scope = library.callee_scope("a", target, inputs=(source,))
    scope = replace(scope, leave=lambda _: "return;")
    last = node(f"{element(scope, (target,))} = sin(a + {bounded(scope)});")
    library.define(name, f"void {name}(T a, int m)", *library.body(scope, last))

    def statement(s: Scope) -> Node | None:
        if not s.affords(TRIPS):
            return None
        store = dice.pick(
            f"{name}({bounded(s, 0)}, {integer(s)});",
            f"{element(s, (target,))} = {bounded(s)};",
        )
        terms = " + ".join(f"{read}[{k}]" for k in range(LENGTH))
        return node(node(store), *inside(s, source), use(s, f"sin({terms})"))

    library.add_rule(statement)


def in_steps(scope: Scope, step: Callable[[Scope], list[Part]]) -> Node | None:
    if not scope.affords(STEPS):
        return None
    t = scope.dice.name("t")
    inner = replace(scope, counters=(), integers=(t,))
    return node(f"for (int {t} = 0; {t} < {STEPS}; ++{t}) {{", *step(inner), "}")


def redraw(library: Library, written: str, read: str) -> None:
    """A call changes constants, whose old values the reverse sweep needs."""
    refill = define_refill(library, [written], LENGTH)

    def step(s: Scope) -> list[Part]:
        noise = element(s, (f"{read}[@{LENGTH}@]",))
        return [refill(s), use(s, f"sin({noise} * {leaf(s)})")]

    library.add_rule(lambda s: in_steps(s, step))


def allocation(library: Library, call: str, free: str, name: str = "") -> str:
    """A zeroed buffer, with room for a view that starts two elements in."""
    name, size = name or pointer(library), f"{BUFFER_LENGTH + 2} * sizeof(T)"
    library.startup += [
        f"{call.replace('$', f'&{name}, {size}')};",
        f"cudaMemset({name}, 0, {size}); cudaDeviceSynchronize();",
    ]
    library.shutdown.append(f"{free}({name});")
    return name


def add_device_memory(host: Host) -> None:
    dice = host.dice
    if dice.has("globals"):
        for add in dice.sample((workspace, symbol, managed_constants), 2):
            add(host)
    if dice.has("aliases"):
        dice.pick(view, view, mapped, pointer_on_device, other_type)(host)


def round_trip(host: Host, written: str, read: str) -> None:
    def statement(s: Scope) -> Node:
        store = host.dice.pick(
            host.launch(s, written, host.buffer()),
            node(copy(written, host.buffer(), BYTES, "DeviceToDevice")),
        )
        return node(store, *inside(s), host.launch(s, host.buffer(), read))

    host.library.add_rule(statement, 3)


def redraw_for_kernels(host: Host, written: list[str], read: list[str]) -> None:
    refill = define_refill(host.library, written, BUFFER_LENGTH)

    def step(s: Scope) -> list[Part]:
        launches = [host.launch(s, host.buffer(), name) for name in read]
        return ["cudaDeviceSynchronize();", refill(s), *launches]

    host.library.add_rule(lambda s: in_steps(s, step), 2)


def workspace(host: Host) -> None:
    name = allocation(host.library, "cudaMalloc($)", "cudaFree")
    round_trip(host, name, name)


def managed_constants(host: Host) -> None:
    library = host.library
    library.declare("Batch", "template <class T> struct Batch { T *scale, *mask; };")
    batch = variable(library, "Batch<T> $")
    names = [f"{batch}.scale", host.dice.pick(f"{batch}.mask", pointer(library))]
    for name in names:
        allocation(library, "cudaMallocManaged($)", "cudaFree", name)
    redraw_for_kernels(host, names, names)


def scaling_kernel(host: Host, parameter: str, factor: str) -> str:
    name = host.dice.name("scale")
    host.library.declare(
        name,
        f"template <class T> __global__ void {name}(T *y{parameter}) {{",
        f"y[threadIdx.x] = sin(y[threadIdx.x] * {factor} + {factor});",
        "}",
    )
    return name


def symbol(host: Host) -> None:
    """Derivatives reach a kernel through a variable that no signature shows."""
    dice, library = host.dice, host.library
    name = variable(library, f"{dice.pick('__constant__', '__device__')} T $[{LENGTH}]")
    kernel = scaling_kernel(host, "", f"{name}[threadIdx.x % {LENGTH}]")
    launcher = define_launcher(library, "T *y", f"{kernel}<T><<<1, 24>>>(y);")

    def statement(s: Scope) -> Node:
        source = dice.choice(("x", "y", *s.arrays))
        return node(
            f"cudaMemcpyToSymbol({name}, {source}, {LENGTH} * sizeof(T));",
            f"{launcher}<T>({host.buffer()}, {integer(s)});",
        )

    library.add_rule(statement, 2)


def view(host: Host) -> None:
    whole = allocation(host.library, "cudaMalloc($)", "cudaFree")
    names = [whole, pointer(host.library, f"{whole} + {host.dice.pick(0, 2, 2)}")]
    host.dice.shuffle(names)
    round_trip(host, *names)


def mapped(host: Host) -> None:
    library = host.library
    on_host = allocation(
        library, "cudaHostAlloc($, cudaHostAllocMapped)", "cudaFreeHost"
    )
    on_device = pointer(library)
    library.startup.append(f"cudaHostGetDevicePointer(&{on_device}, {on_host}, 0);")
    if host.dice.chance(0.5):
        redraw_for_kernels(host, [on_host], [on_device])
        return

    def statement(s: Scope) -> Node:
        result = use(s, f"sin({on_host}[0] + {on_host}[3])")
        return node(
            host.launch(s, on_device, host.buffer()), "cudaDeviceSynchronize();", result
        )

    library.add_rule(statement, 3)


def pointer_on_device(host: Host) -> None:
    library = host.library
    data, table = (
        allocation(library, "cudaMalloc($)", "cudaFree"),
        variable(library, "T **$"),
    )
    library.startup += [
        f"cudaMalloc(&{table}, sizeof(T *));",
        copy(table, f"&{data}", "sizeof(T *)", "HostToDevice"),
    ]
    library.shutdown.append(f"cudaFree({table});")
    kernel = scaling_kernel(host, ", T *const *table", "table[0][threadIdx.x]")
    library.add_rule(
        lambda _: node(
            copy(data, host.buffer(), BYTES, "DeviceToDevice"),
            f"{kernel}<T><<<1, 24>>>({host.buffer()}, {table});",
        ),
        3,
    )


def other_type(host: Host) -> None:
    """A kernel copies 16 bytes at a time, whatever the elements are."""
    wide = host.dice.pick("float4", "int4", "double2")
    host.library.declare(
        "copy16",
        f"__global__ void copy16({wide} *to, const {wide} *from) {{",
        "to[threadIdx.x] = from[threadIdx.x];",
        "}",
    )

    def statement(_: Scope) -> Node:
        to, source = host.two_buffers()
        return node(
            f"copy16<<<1, sizeof(T)>>>(({wide} *){to}, (const {wide} *){source});"
        )

    host.library.add_rule(statement, 3)
