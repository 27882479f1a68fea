// Inline PTX as users write it.

// REQUIRES: cuda
// RUN: %build --no-plugin %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %t | FileCheck %s
// CHECK: PASS

#include "Inputs/expect.h"

__global__ void assembly(int *global, int five) {
  int sum = 0;
  asm("{\n"
      "  .reg .pred p;  // a comment; with a semicolon\n"
      "  .reg .s32 r<2>;\n"
      "  mov.s32 r0, %1;\n"
      "again:\n"
      "  mad.lo.s32 %0, r0, r0, %0;\n"
      "  sub.s32 r0, r0, 1;\n"
      "  setp.gt.s32 p, r0, 0;\n"
      "  @p bra again;\n"
      "  @!p neg.s32 %0, %0;\n"
      "}"
      : "+r"(sum)
      : "r"(five));
  EXPECT(sum == -55);

  unsigned low, high;
  asm("add.cc.u32 %0, %2, 0xffffffff; addc.u32 %1, 7, 0;" : "=r"(low), "=r"(high) : "r"(five));
  EXPECT(low == 4 && high == 8);
  long long wide;
  asm("mul.wide.s32 %0, %1, %2;" : "=l"(wide) : "r"(five << 28), "n"(-16));
  EXPECT(wide == -(5LL << 32));
  int field;
  asm("bfe.s32 %0, %1, 1, 2;" : "=r"(field) : "r"(five));
  EXPECT(field == -2);
  asm("bfi.b32 %0, %1, 0xffff, 4, 4;" : "=r"(field) : "r"(five));
  EXPECT(field == 0xff5f);
  asm("lop3.b32 %0, %1, 6, 8, 0xea;" : "=r"(field) : "r"(five));
  EXPECT(field == ((5 & 6) | 8));
  float real;
  asm("fma.rn.f32 %0, %1, 0f40000000, 0.5;" : "=f"(real) : "f"(float(five)));
  EXPECT(real == 10.5f);

  __shared__ int cells[2];
  unsigned address = __cvta_generic_to_shared(cells);
  asm volatile("st.shared.s32 [%0+4], %1;" ::"r"(address), "r"(five) : "memory");
  asm volatile("st.global.v2.s32 [%0], {%1, -9};" ::"l"(global), "r"(cells[1]) : "memory");
  asm volatile("red.add.s32 [%0], 2;" ::"l"(global) : "memory");
#if __clang_major__ > 19
  int2 both = __ldcg(reinterpret_cast<int2 *>(global));
#else
  int2 both;
  asm volatile("ld.global.cg.v2.s32 {%0, %1}, [%2];" : "=r"(both.x), "=r"(both.y) : "l"(global));
#endif
  EXPECT(both.x == 7 && both.y == -9);
}

int main() {
  Buffer<int> global(2);
  assembly<<<1, 1>>>(global, 5);
  return finish();
}
