// Numbers that would come back as constants, after travelling as something else.

// RUN: %verify -ferror-limit=0 %s

// expected-note@* + {{whose gradient is requested here}}
// expected-note@* + {{mark a hash or a key CLAD_NONDIFFERENTIABLE}}
// expected-note@* + {{called here}}
// expected-note@* + {{keep them in memory}}

#include "clad/Differentiator/Differentiator.h"

#include <cstdint>
#include <fstream>
#include <iostream>
#include <sstream>

// Their calls of puts keep these from being inlined for their size.
uint64_t pack(double x) {
  puts("pack");
  return __builtin_bit_cast(uint64_t, x); // expected-error {{cannot differentiate through the bits of a number}}
}

double unpack(uint64_t bits) {
  puts("unpack");
  return __builtin_bit_cast(double, bits);
}

double inAnotherFunction(double x) { return x * unpack(pack(x) + 1); }

double throughMemory(double x, uint64_t *bits, int i) {
  bits[i] = __builtin_bit_cast(uint64_t, x); // expected-error {{cannot differentiate through the bits of a number}}
  return x * __builtin_bit_cast(double, bits[0]);
}

double roughLogarithm(double x) { return double(__builtin_bit_cast(uint64_t, x) >> 32) / (1 << 20) - 1023; } // expected-error {{cannot differentiate through the bits of a number}}

double inSmallPieces(double x, char *pieces) {
  const uint64_t bits = __builtin_bit_cast(uint64_t, x); // expected-error {{cannot differentiate through the bits of a number}}
  for (int i = 0; i < 16; ++i)
    pieces[i] = char(bits >> 4 * i & 15);
  uint64_t again = 0;
  for (int i = 0; i < 16; ++i)
    again |= uint64_t(pieces[i]) << 4 * i;
  return x * unpack(again);
}

void save(const double *v, FILE *file) { fwrite(v, sizeof(double), 2, file); }
void restore(double *v, FILE *file) {
  fseek(file, 0, SEEK_SET);
  (void)!fread(v, sizeof(double), 2, file); // expected-error {{cannot tell whether 'fread' reads back the differentiated numbers that were written out at escapes.cpp:}}
}

double throughAFile(const double *x, FILE *file) {
  double copy[2];
  save(x, file);
  restore(copy, file);
  return x[0] * copy[1];
}

double throughText(double x) {
  char text[32];
  snprintf(text, sizeof(text), "%a", x);
  return x * strtod(text, nullptr); // expected-error {{cannot tell whether 'strtod' reads back the differentiated numbers}}
}

double throughAStream(double x, std::ostream &out, std::istream &in) {
  double copy = 1;
  for (int i = 0; i < 2; ++i) {
    in >> copy; // expected-error {{cannot tell whether 'operator>>' reads back the differentiated numbers}}
    out << "x " << x;
  }
  return x * copy;
}

// Where nothing can come back, all of that is accepted.

CLAD_NONDIFFERENTIABLE double forcing(FILE *file) {
  double value = 0;
  return fscanf(file, "%lf", &value) == 1 ? value : 0;
}

double harmless(double x, FILE *file, const char *text) {
  std::cout << "x " << x << "\n";
  fprintf(stderr, "%g %lx\n", x, pack(x));
  x *= strtod(text, nullptr);
  fprintf(file, "%g\n", x);
  return pack(x) >> 63 ? 0 : x * forcing(file) * unpack(pack(2));
}

void requests() {
  clad::gradient(inAnotherFunction);
  clad::gradient(throughMemory, "x");
  clad::gradient(roughLogarithm);
  clad::gradient(inSmallPieces, "x");
  clad::gradient(throughAFile, "x");
  clad::gradient(throughText);
  clad::gradient(throughAStream, "x");
  clad::gradient(harmless, "x");
}
