"""Random host functions that move buffers about and launch kernels on them."""

from dataclasses import replace

from callees import Library
from expressions import bounded, condition, place
from kernels import BUFFER_LENGTH, PARAMETERS, Kernel
from scope import Rule, Scope
from statements import declare_variables, observe
from tree import Node, Part, node

BYTES = f"{BUFFER_LENGTH} * sizeof(T)"
# Swaps change what these point to, but never make two of them equal.
BUFFERS = ("b0", "b1", "b2")


def copy(to: str, source: str, size: str, kind: str) -> str:
    return f"cudaMemcpy({to}, {source}, {size}, cudaMemcpy{kind});"


class Host:
    """Features add to this, and to its library, before `function` is called."""

    def __init__(self, library: Library) -> None:
        self.library = library
        dice = self.dice = library.dice
        self.kernels = [
            Kernel(library, dice.name("kernel"), dice.randint(1, 3), 7)
            for _ in range(2)
        ]
        self.streams = dice.uses("streams")
        self.flags = dice.pick("cudaStreamDefault", "cudaStreamNonBlocking")
        self.setup, self.cleanup = self.resources()
        self.max_trips = 200
        # The bytes that the gradient may keep, or zero for the default.
        self.budget = 0
        library.definitions += [kernel.definition for kernel in self.kernels]
        # Device code may use what is defined so far, and nothing that follows.
        self.device_scope = library.scope(5)
        library.qualifier = ""

    def function(self) -> list[Part]:
        dice, library, cleanup = self.dice, self.library, self.cleanup
        scope = library.scope(self.max_trips)
        scope = replace(
            scope,
            rules=(
                *(replace(rule, weight=rule.weight * 0.6) for rule in scope.rules),
                Rule(self.launch_one, 10),
                Rule(self.swap, 3, "buffer-swaps"),
                Rule(self.copy_part, 2, "copies"),
                Rule(self.transfer, 3, "transfers"),
                Rule(self.clear, 1, "memsets"),
                Rule(self.reallocate, 2, "frees"),
                Rule(self.fold, 2, "atomics"),
                Rule(self.fork, 3, "streams"),
            ),
            depth=1,
            inputs=("x[@n@]", "p"),
            integers=("n", "idx[1]"),
            sums=("total",),
            leave=lambda _: f"{' '.join(cleanup)} return total;",
        )
        scope, declarations = declare_variables(scope, library.struct)
        return [
            node(
                "template <class T> __global__ void fold(T *y, const T *s) {",
                "y[threadIdx.x] = sin(y[threadIdx.x] + 0.1 * s[threadIdx.x]);",
                "}",
                declares="fold",
            ),
            f"template <class T> T f({PARAMETERS}) {{",
            *self.setup,
            *declarations,
            "T total = 0.0;",
            *library.main_block(scope, dice.randint(3, 6)),
            self.launch_one(scope),
            observe(scope, "total"),
            *(node(self.download_sum(buffer)) for buffer in BUFFERS[1:]),
            node(copy("y", "b0", BYTES, "DeviceToHost")),
            node(copy("s", "sums", BYTES, "DeviceToHost")),
            *cleanup,
            "return total;",
            "}",
        ]

    def resources(self) -> tuple[list[str], list[str]]:
        setup, cleanup = [], []
        for name, source in zip((*BUFFERS, "sums", "indices"), "yxxsi", strict=True):
            kind, size = "T", BYTES
            if name == "indices":
                kind, source, size = "int", "idx", f"{BUFFER_LENGTH} * sizeof(int)"
            setup += [
                f"{kind} *{name}; cudaMalloc(&{name}, {size});",
                copy(name, source, size, "HostToDevice"),
            ]
            cleanup.append(f"cudaFree({name});")
        if self.streams:
            for name in ("left", "right"):
                create = f"cudaStreamCreateWithFlags(&{name}, {self.flags});"
                setup.append(f"cudaStream_t {name}; {create}")
                cleanup.append(f"cudaStreamDestroy({name});")
            setup.append("cudaEvent_t done; cudaEventCreate(&done);")
            cleanup.append("cudaEventDestroy(done);")
        return setup, cleanup

    def allocate(self, name: str, call: str, free: str) -> None:
        """Gives the function one more buffer. In `call`, `$` stands for its address."""
        self.setup.append(f"T *{name}; {call.replace('$', f'&{name}')};")
        self.cleanup.append(f"{free}({name});")

    def buffer(self) -> str:
        return self.dice.choice(BUFFERS)

    def two_buffers(self) -> list[str]:
        return self.dice.sample(BUFFERS, 2)

    def download_sum(self, buffer: str) -> str:
        download = copy("h", buffer, "sizeof(h)", "DeviceToHost")
        return f"{{ T h[24]; {download} for (int j = 0; j < 24; ++j) total += h[j]; }}"

    def launch(self, scope: Scope, to: str, source: str, stream: str = "0") -> Node:
        kernel = self.dice.choice(self.kernels)
        shape = f"{kernel.shape}, {kernel.dynamic} * sizeof(T), {stream}"
        arguments = f"{to}, {source}, sums, {bounded(scope, 1)}, indices, n"
        return node(f"{kernel.name}<T><<<{shape}>>>({arguments});")

    def launch_one(self, scope: Scope) -> Node:
        to, source, other = self.dice.sample(BUFFERS, 3)
        if self.dice.uses("pointers") and self.dice.chance(0.4):
            source = f"{condition(scope)} ? {source} : {other}"
        return self.launch(scope, to, source)

    def fold(self, _: Scope) -> Node:
        return node(f"fold<T><<<1, 40>>>({self.buffer()}, sums);")

    def swap(self, _: Scope) -> Node:
        a, b = self.two_buffers()
        return node(f"{{ T *held = {a}; {a} = {b}; {b} = held; }}")

    def span(self, buffer: str) -> str:
        return self.dice.pick(buffer, f"{buffer} + {self.dice.randint(1, 9)}")

    def size(self) -> str:
        return f"{self.dice.pick('n', 'n / 2', '5')} * sizeof(T)"

    def copy_part(self, _: Scope) -> Node:
        to, source = map(self.span, self.two_buffers())
        return node(copy(to, source, self.size(), "DeviceToDevice"))

    def clear(self, _: Scope) -> Node:
        target = self.span(self.dice.choice((*BUFFERS, "sums")))
        return node(f"cudaMemset({target}, 0, {self.size()});")

    def transfer(self, scope: Scope) -> Node:
        device = self.span(self.buffer())
        host, size = self.dice.pick(
            (f"&{place(scope)}", "sizeof(T)"), ("y", self.size())
        )
        if self.dice.chance(0.5):
            return node(copy(device, host, size, "HostToDevice"))
        return node(copy(host, device, size, "DeviceToHost"))

    def reallocate(self, scope: Scope) -> Node:
        old, source = self.buffer(), self.buffer()
        return node(
            "{",
            f"T *fresh; cudaMalloc(&fresh, {BYTES});",
            self.dice.pick(
                copy("fresh", source, BYTES, "DeviceToDevice"),
                f"cudaMemset(fresh, 0, {BYTES});",
            ),
            self.launch(scope, "fresh", old),
            f"cudaFree({old});",
            f"{old} = fresh;",
            "}",
        )

    def fork(self, scope: Scope) -> Node:
        """Two streams read one buffer, and then one uses the other's result."""
        a, b, source = self.dice.sample(BUFFERS, 3)
        kind = "cudaMemcpyDeviceToDevice"
        second = self.dice.pick(
            self.launch(scope, b, source, "right"),
            node(f"cudaMemcpyAsync({b}, {source}, {self.size()}, {kind}, right);"),
            node(f"cudaMemsetAsync({b}, 0, {self.size()}, right);"),
        )
        # Blocking streams need no wait for the default stream, only for each other.
        waits = self.flags == "cudaStreamNonBlocking"
        return node(
            "cudaDeviceSynchronize();"
            if waits
            else "cudaEventRecord(done, left); cudaStreamWaitEvent(right, done, 0);",
            self.launch(scope, a, source, "left"),
            second,
            self.dice.pick(
                "cudaEventRecord(done, right); cudaStreamWaitEvent(left, done, 0);",
                "cudaStreamSynchronize(right);",
            ),
            self.launch(scope, self.dice.pick(a, source), b, "left"),
            *["cudaStreamSynchronize(left);"] * waits,
        )
