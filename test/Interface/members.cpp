// Member functions of every kind, and objects with virtual functions.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s

#include "../Runtime/Inputs/expect.h"

#include <cmath>
#include <memory>
#include <string>

// The gradient of `f` has this value and this slope at `x`.
#define EXPECT_SLOPE(f, x, value, slope)                    \
  do {                                                      \
    double dx = 0;                                          \
    EXPECT(near(clad::gradient(f).execute(x, &dx), value)); \
    EXPECT(near(dx, slope));                                \
  } while (false)

struct Line {
  double slope, height;
  double plain(double x) { return slope * x + height; }
  double quiet(double x) const noexcept { return slope * x + height; }
  double named(double x) & { return slope * x + height; }
  double expiring(double x) && { return slope * x + height; }
  double watched(double x) volatile { return slope * x + height; }
  double everything(double x) const volatile && noexcept { return slope * x + height; }
  double square(double x) const { return slope * x * x; }
};

template <auto Member>
void expectLine() {
  Line line = {2, 3}, dLine = {};
  double dx = 0;
  EXPECT(clad::gradient(Member).execute(line, 5, &dLine, &dx) == 13);
  EXPECT(clad::gradient(Member).execute(Line{2, 3}, 5, &dx) == 13);
  EXPECT(dLine.slope == 5 && dLine.height == 1 && dx == 4);
}

double chosenMember(double x) {
  double (Line::*member)(double) const = nullptr;
  if (!member)
    member = x > 0 ? &Line::square : &Line::quiet;
  const Line line = {x, 1};
  return (line.*member)(x) + ((&line)->*member)(2);
}

// The base has no reals of its own, but reaches those of the derived class.
template <class Derived>
struct Series {
  double sum(int n) const {
    double total = 0;
    for (int i = 0; i < n && std::puts("term") >= 0; ++i)
      total += static_cast<const Derived *>(this)->term(i);
    return total;
  }
};

struct Ramp : Series<Ramp> {
  double rate;
  double term(int i) const { return rate * rate * i; }
};

double castsDown(double x) {
  Ramp ramp;
  ramp.rate = x;
  return ramp.sum(3);
}

void members() {
  expectLine<&Line::plain>();
  expectLine<&Line::quiet>();
  expectLine<&Line::named>();
  expectLine<&Line::expiring>();
  expectLine<&Line::watched>();
  expectLine<&Line::everything>();
  EXPECT_SLOPE(chosenMember, 3, 39, 31);
  EXPECT_SLOPE(chosenMember, -3, 5, -4);
  EXPECT_SLOPE(castsDown, 2, 12, 12);
}

// Virtual functions

int alive = 0;

struct Shape {
  Shape() { ++alive; }
  virtual ~Shape() { --alive; }
  virtual double area() const = 0;
  virtual double volume(double height) const { return area() * height; }
  virtual std::string name() const { return "shape"; }
};

struct Square : Shape {
  explicit Square(double side) : side(side) {}
  double area() const override { return side * side; }
  std::string name() const override { return "square"; }
  double side;
};

struct Pyramid final : Square {
  Pyramid(double side, int count) : Square(side), count(count) {}
  double volume(double height) const override { return count * Square::volume(height) / 3; }
  int count;
};

struct Tagged {
  virtual ~Tagged() = default;
  long tag = 7;
};

// Its Shape is not at its start, and it owns memory.
struct Polygon : Tagged, Shape {
  explicit Polygon(double piece) : pieces{piece, piece * piece} {}
  double area() const override { return tag * pieces[0] * pieces[1]; }
  std::vector<double> pieces;
};

double twice(const Shape &shape) { return 2 * shape.area(); }

double localObject(double x) {
  const Square square(x);
  // A call that stays a call finds a real object.
  return square.area() + twice(square) * static_cast<const Shape &>(square).name().size();
}

double eitherObject(double x) {
  Square square(x);
  Pyramid pyramid(x, 6);
  const Shape *shape = x > 0 ? &square : &pyramid;
  double (Shape::*member)(double) const = &Shape::volume;
  return shape->volume(x) + (shape->*member)(1);
}

double ownedObjects(double x) {
  std::unique_ptr<Shape> shapes[] = {std::make_unique<Square>(x), std::make_unique<Polygon>(x)};
  double sum = 0;
  for (const auto &shape : shapes)
    sum += shape->area();
  return sum;
}

// While a base is made or destroyed, the object is of that class.
struct Stage {
  explicit Stage(double &log) : log(log) { record(); }
  virtual ~Stage() { record(); }
  virtual double factor() const { return 2; }
  void record() { log *= factor(); }
  double &log;
};

struct LaterStage : Stage {
  explicit LaterStage(double &log) : Stage(log) { record(); }
  ~LaterStage() override { record(); }
  double factor() const override { return log; }
};

double stages(double x) {
  {
    LaterStage stage(x);
  }
  return x;
}

void madeObjects() {
  EXPECT_SLOPE(localObject, 3, 117, 78);
  EXPECT_SLOPE(eitherObject, 3, 36, 33);
  EXPECT_SLOPE(eitherObject, -3, -36, 42);
  EXPECT_SLOPE(ownedObjects, 2, 60, 88);
  EXPECT_SLOPE(stages, 1, 32, 128);
  EXPECT(alive == 0);
}

void givenObjects() {
  Square square(3), dSquare(0);
  EXPECT(clad::gradient(twice).execute(square, &dSquare) == 18 && dSquare.side == 12);

  Polygon polygon(2), dPolygon(0);
  clad::gradient(twice).execute(polygon, static_cast<Shape *>(&dPolygon));
  EXPECT(dPolygon.pieces[0] == 56 && dPolygon.pieces[1] == 28);

  // A request for a virtual function dispatches as a call of it does.
  auto volume = clad::gradient(&Shape::volume);
  Pyramid pyramid(2, 6), dPyramid(0, 0);
  double dHeight = 0;
  EXPECT(volume.execute(pyramid, 5, &dPyramid, &dHeight) == 40);
  EXPECT(dPyramid.side == 40 && dHeight == 8);

  EXPECT_ERROR("of another class", volume.execute(pyramid, 5, &dSquare, &dHeight));
  EXPECT_ERROR("cannot be left out", volume.execute(pyramid, 5, &dHeight));
  EXPECT(clad::gradient(&Square::area).execute(square) == 9);
}

int main() {
  members();
  madeObjects();
  givenObjects();
  // CHECK: PASS
  return pass();
}
