// The helpers that plain C++ gets.
// RUN: %build --no-plugin %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "Inputs/expect.h"

using clad::custom_derivatives::memcpy_pullback;
using clad::custom_derivatives::memset_pullback;

int liveArrays = 0;
void *operator new[](size_t bytes) {
  ++liveArrays;
  return ::operator new(bytes);
}
void operator delete[](void *p) noexcept {
  --liveArrays;
  ::operator delete(p);
}
void operator delete[](void *p, size_t) noexcept { ::operator delete[](p); }

struct Counted {
  static inline int destroyed = 0;
  ~Counted() { ++destroyed; }
};

void storage() {
  clad::Storage<double[2][2]> a{}, b;
  *clad::field<double>(a.get(), 24) = 3;
  clad::copy(*b.get(), *a.get());
  clad::zero(*a.get());
  EXPECT((*a.get())[1][1] == 0 && (*b.get())[0][0] == 0);
  EXPECT(clad::take(&(*b.get())[1][1]) == 3 && (*b.get())[1][1] == 0);
  EXPECT(clad::bit_cast<unsigned>(1.0f) == 0x3f800000);
  EXPECT(clad::same_bits(NAN, NAN) && !clad::same_bits(0.0, -0.0));
  {
    clad::Run run;
    clad::Storage<Counted[3]> objects;
    clad::Guard alive, never, gone;
    alive.watch(objects.get(), run);
    gone.watch(*objects.get(), run);
    gone.dismiss();
  }
  EXPECT(Counted::destroyed == 3);
}

struct Numbered {
  static inline int order = 0;
  int digit;
  ~Numbered() { order = 10 * order + digit; }
  void operator&() const = delete;
};

void lifetimes() {
  clad::Storage<Numbered[2][2]> room;
  Numbered *first = new (room.bytes) Numbered[4]{{1}, {2}, {3}, {4}};
  EXPECT(clad::address(first[1]) == first + 1);
  EXPECT(clad::address(static_cast<const Numbered &&>(first[2])) == first + 2);
  clad::destroy(room.get());
  EXPECT(Numbered::order == 4321);
  const Numbered *constant = new (room.bytes) Numbered{5};
  clad::destroy(constant);
  EXPECT(Numbered::order == 43215);
}

void tapeHolds(int count) {
  clad::Tape tape;
  for (int i = 0; i < count; ++i) {
    tape.push(i % 3 == 0);
    tape.push(i * 0.5);
    tape.push(&liveArrays + i % 2);
  }
  for (int i = count - 1; i >= 0; --i) {
    EXPECT(tape.pop<int *>() == &liveArrays + i % 2);
    EXPECT(tape.pop<double>() == i * 0.5);
    EXPECT(tape.pop<bool>() == (i % 3 == 0));
  }
}

void digamma() {
  EXPECT(near(clad::digamma(1.0), -0.5772156649015329, 1e-15));
  for (double x : {-7.25, -0.5, 0.125, 1.5, 3.875, 11.5, 300.0}) {
    const double h = 1e-6;
    EXPECT(near(clad::digamma(x), (std::lgamma(x + h) - std::lgamma(x - h)) / (2 * h), 1e-6));
    EXPECT(near(clad::digamma(float(x)), clad::digamma(x), 1e-6));
  }
  EXPECT(std::isnan(clad::digamma(-2.0)));
}

void heap() {
  {
    clad::Run run;
    auto *p = static_cast<double *>(run.operatorNewArray(16));
    EXPECT(run.shadow(p)[1] == 0 && run.shadow(p + 1) == run.shadow(p) + 1);
    EXPECT(!run.shadow<double>(nullptr));
    EXPECT_ERROR("did not allocate", run.shadow(&liveArrays));
    run.operatorDeleteArray(p);
    run.free(run.calloc(2, 8));
    EXPECT(liveArrays == 1);
    run.finish();
    EXPECT(liveArrays == 0);
  }
  void *kept = nullptr;
  {
    // As if an exception passed.
    clad::Run run;
    run.operatorNewArray(8);
    run.operatorDeleteArray(run.operatorNewArray(8));
    run.escapes(kept = run.operatorNewArray(8));
  }
  EXPECT(liveArrays == 1);
  ::operator delete[](kept);
}

void copies() {
  double x[4], d[4] = {1, 2, 3, 4};
  memcpy_pullback(x + 1, x, 3 * sizeof(double), d + 1, d);
  EXPECT(d[0] == 3 && d[1] == 3 && d[2] == 4 && d[3] == 0);
  memset_pullback(x, 0, sizeof(double), d);
  EXPECT(d[0] == 0 && d[1] == 3);
  x[0] = 9;
  memcpy_pullback(x + 1, x, sizeof(double), d + 1, x);
  EXPECT(x[0] == 9 && d[1] == 0);
  EXPECT_ERROR("only a part of a number", memset_pullback(x, 0, 3, d));

  struct Mixed {
    int id;
    float mass;
    double position;
  } to[2] = {{1, 2, 3}, {4, 5, 6}}, from[2] = {{7, 1, 1}, {7, 1, 1}};
  memcpy_pullback(nullptr, nullptr, sizeof(Mixed) + 8, (char *)to, (char *)from,
                  clad::Layout{sizeof(Mixed), {{4, 4}, {8, 8}}});
  EXPECT(from[0].id == 7 && from[0].mass == 3 && from[0].position == 4);
  EXPECT(from[1].mass == 6 && from[1].position == 1);
  EXPECT(to[0].id == 1 && to[0].position == 0 && to[1].mass == 0 && to[1].position == 6);
}

int main() {
  storage();
  lifetimes();
  tapeHolds(10000);
  digamma();
  heap();
  copies();
  return pass();
}
