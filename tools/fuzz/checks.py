"""Error checks that never fire. Some are C++ that the compiler cannot lower."""

from scope import Dice
from tree import Node, node


def error_check(dice: Dice, failed: str, on_host: bool) -> Node:
    """A statement that reports the integer `m` if the condition holds."""
    if not on_host:
        return dice.pick(
            node(f"assert(!({failed}));"),
            node(f'if ({failed}) printf("bad step %d\\n", m);'),
        )
    stream = ("std::stringstream message;", 'message << "bad step " << m;')
    report = dice.pick(
        (*stream, "throw std::runtime_error(message.str());"),
        (*stream, "throw std::runtime_error(message.str());"),
        (*stream, "fputs(message.str().c_str(), stderr);", "abort();"),
        ('throw std::runtime_error("bad step " + std::to_string(m));',),
        ('fprintf(stderr, "%s: bad step %d\\n", __func__, m);', "exit(1);"),
        ('assert(!"a bad step");',),
    )
    return node(f"if ({failed}) {{", *report, "}")
