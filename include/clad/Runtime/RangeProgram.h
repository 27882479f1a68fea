// How a launch finds the bytes that its kernel may read and write: a short
// program on intervals of integers. The compiler writes it, in
// lib/Analysis/Ranges.cpp, and lib/Runtime/Ranges.cpp runs it.
#pragma once

namespace clad {

struct RangeProgram {
  enum Operation : unsigned char {
    Anything,
    Nothing,
    /// These three take a number in `right`. For the launch's dimensions, 0 to
    /// 2 are those of a block, and 3 to 5 those of the grid.
    Constant,
    Dimension,
    IntegerArgument,
    /// The rest combine two earlier steps.
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    BitAnd,
    BitOr,
    ShiftLeft,
    ShiftRight,
    Minimum,
    Maximum,
    Either,
    /// The left one, where it is at most, at least or other than the right.
    AtMost,
    AtLeast,
    Except,
    /// From 0 to how often a step of the right one fits into the left.
    Iterations
  };

  struct Step {
    unsigned char operation;
    /// The size of the result's type, negated if that is signed. A result that
    /// may not fit can be any value of the type. With zero, everything fits.
    signed char typeBytes;
    short left;
    int right;
  };

  static constexpr int MaxSteps = 384, MaxBuffers = 64;

  /// For each pointer argument, the step that gives the offsets of its bytes.
  /// Step 0 is always Anything.
  short read[MaxBuffers], written[MaxBuffers];
  int stepCount;
  Step steps[MaxSteps];
};

} // namespace clad
