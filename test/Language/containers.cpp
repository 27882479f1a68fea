// Containers of nodes, parts of which are compiled into the C++ library.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: {{^}}0 wrong

#include "agree.h"

#include <list>
#include <map>
#include <string>
#include <unordered_map>

int count = 40;

// The library may go on with a tree that the gradient has built, so each path
// must have equally many black nodes, and no two red ones in a row.
CLAD_NONDIFFERENTIABLE int heightOf(const std::_Rb_tree_node_base *node, bool isBelowRed) {
  if (!node)
    return 0;
  const bool isRed = node->_M_color == std::_S_red;
  const int height = heightOf(node->_M_left, isRed);
  const bool isSound = !(isRed && isBelowRed) && height == heightOf(node->_M_right, isRed);
  return isSound ? height + !isRed : -100;
}

double ordered(double x) {
  std::map<int, double> terms;
  for (int i = 0; i < count; ++i)
    terms[i * 17 % 23] += std::sin(x * i);
  double sum = heightOf(terms.end()._M_node->_M_parent, true);
  for (const auto &[key, value] : terms)
    sum = 0.9 * sum + key * value;
  for (auto at = terms.rbegin(); at != terms.rend(); ++at)
    sum = 0.8 * sum + at->second;
  return sum * terms.at(5);
}

double linked(double x) {
  std::list<double> items = {x};
  for (int i = 0; i < count; ++i) {
    items.push_back(std::sin(items.front() + items.back()));
    if (i % 3 == 0)
      items.pop_front();
  }
  return items.front() * items.back();
}

std::map<std::string, double> moments(double x) { return {{"mean", (x + 1) / 3}, {"power", x * x}}; }

double named(double x) {
  auto found = moments(x);
  found["a name too long to be kept in place"] = found.at("power") / found.at("mean");
  return found.count("other") + found.begin()->second * found["power"];
}

double hashed(double x) {
  std::unordered_map<int, double> terms;
  for (int i = 0; i < count; ++i)
    terms[i * 17 % 31] += std::sin(x * i);
  double sum = 0;
  for (const auto &[key, value] : terms)
    sum += key * value;
  return sum * terms.at(17);
}

int main() {
  AGREE(named);
  AGREE(hashed);
  AGREE(ordered);
  AGREE(linked);
  return report();
}
