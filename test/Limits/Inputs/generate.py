"""Prints a program of the shape and size that the arguments give."""

import sys

shape, size = sys.argv[1], int(sys.argv[2])
levels = range(1, size + 1)
print('#include "clad/Differentiator/Differentiator.h"')
print("double f0(double x) { return sin(x); }")
body = f"return f{size}(x);"
if shape in ("doubling", "idle"):
    for i in levels:
        print(f"double f{i}(double x) {{ return f{i - 1}(f{i - 1}(x)); }}")
    if shape == "idle":
        body = f"return x * f{size}(n);"
elif shape == "chain":
    for i in levels:
        print(f'double f{i}(double x) {{ puts(""); return x * f{i - 1}(x); }}')
elif shape == "returns":
    body = "".join(f"if (n == {i}) return x; x = sin(x);\n" for i in levels)
    body += "return x;"
elif shape == "ladder":
    body = "".join(f"if (n == {i}) x = sin(x * {i}); else\n" for i in levels)
    body += "x *= x; return x;"
elif shape == "switch":
    cases = "".join(f"case {i}: x = sin(x * {i}); break;\n" for i in levels)
    body = f"switch (n) {{ {cases} }} return x;"
elif shape == "loops":
    body = "for (int i = 0; i < n; ++i)\n" * size + "x = sin(x); return x;"
elif shape == "sum":
    body = "return x" + "".join(f" + x / {i}\n" for i in levels) + ";"
elif shape == "arrays":
    print(f"struct Big {{ double v[{size}]; }};")
    body = "Big a = {{x}}, b = a; b.v[n] *= x; return b.v[0];"
print(f"double f(double x, int n) {{ {body} }}")
print('auto gradient = clad::gradient(f, "x");')
