#!/bin/sh
# A function named $1 that holds 130 sums of an input, and stores them last. In
# between it stores to $2.
echo "function @$1(%out: double*, %x: double*) <Kind = Kernel, IsFast> {"
echo '%t: unsigned = Builtin <Coordinate = 0>'
echo '%own: double* = Offset %x, %t'
echo '%v: double = Load %own'
seq 130 | sed 's/.*/%sum&: double = Add %v, &.0:double/'
seq 400 | sed "s/.*/Store $2, 0.0:double/"
seq 130 | sed 's/.*/Store %out, %sum&/'
echo '}'
