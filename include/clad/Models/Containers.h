// The parts of libstdc++'s containers that are compiled into the library. These
// templates match by name, so the containers' headers need not be included.
#pragma once

#include "../Runtime/Request.h"

#include <cstddef>
#include <new>
#include <utility>

// The names are the library's.
// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier)

namespace clad::containers {

struct Growth {
  bool isDue;
  std::size_t buckets, state;
};

// A hash table's policy lies among its pointers, so the library gets a copy.
template <class Policy>
CLAD_NONDIFFERENTIABLE Growth askGrowth(Policy policy, std::size_t buckets,
                                        std::size_t size, std::size_t more) {
  const auto answer = policy._M_need_rehash(buckets, size, more);
  return {answer.first, answer.second, policy._M_state()};
}

template <class Policy>
CLAD_NONDIFFERENTIABLE Growth askBuckets(Policy policy, std::size_t least) {
  const std::size_t buckets = policy._M_next_bkt(least);
  return {true, buckets, policy._M_state()};
}

// A tree's header has the root as its parent, and the first and the last node
// as its children. It is red, which tells it from the root.
template <class Node> bool isRed(const Node *node) {
  return node && !bool(node->_M_color);
}

template <class Node> void paint(Node *node, bool red) {
  node->_M_color = decltype(node->_M_color)(!red);
}

template <class Node> Node *childOf(Node *node, bool left) {
  return left ? node->_M_left : node->_M_right;
}

template <class Node> void setChild(Node *node, bool left, Node *child) {
  if (left)
    node->_M_left = child;
  else
    node->_M_right = child;
  if (child)
    child->_M_parent = node;
}

/// Puts \p node, which may be null, where \p old is.
template <class Node> void replace(Node *old, Node *node, Node &header) {
  Node *above = old->_M_parent;
  if (above != &header)
    return setChild(above, old == above->_M_left, node);
  header._M_parent = node;
  if (node)
    node->_M_parent = above;
}

/// Makes \p node and its parent change places.
template <class Node> void rotateUp(Node *node, Node &header) {
  Node *parent = node->_M_parent;
  const bool left = node == parent->_M_left;
  replace(parent, node, header);
  setChild(parent, left, childOf(node, !left));
  setChild(node, !left, parent);
}

/// Mends a tree in which the paths through \p parent's one side have lost a
/// black node.
template <class Node>
void makeUpForBlack(Node *parent, bool left, Node &header) {
  while (parent != &header && !isRed(childOf(parent, left))) {
    Node *sibling = childOf(parent, !left);
    if (isRed(sibling)) {
      paint(sibling, false);
      paint(parent, true);
      rotateUp(sibling, header);
      sibling = childOf(parent, !left);
    }
    Node *near = childOf(sibling, left), *far = childOf(sibling, !left);
    if (isRed(near) || isRed(far)) {
      if (!isRed(far)) {
        rotateUp(near, header);
        far = std::exchange(sibling, near);
      }
      paint(sibling, isRed(parent));
      paint(parent, false);
      paint(far, false);
      return rotateUp(sibling, header);
    }
    paint(sibling, true);
    left = parent == parent->_M_parent->_M_left;
    parent = parent->_M_parent;
  }
  if (Node *top = parent == &header ? header._M_parent : childOf(parent, left))
    paint(top, false);
}

template <class Node> Node *neighbourOf(Node *node, bool left) {
  if (left && isRed(node) && node->_M_parent->_M_parent == node)
    return node->_M_right;
  if (Node *next = childOf(node, left)) {
    while (childOf(next, !left))
      next = childOf(next, !left);
    return next;
  }
  Node *parent = node->_M_parent;
  // Above the root, which is its parent's parent, comes the end.
  while (parent->_M_parent != node && node == childOf(parent, left)) {
    node = parent;
    parent = node->_M_parent;
  }
  return parent;
}

} // namespace clad::containers

namespace clad::builtin_models {

template <class Node> Node *_Rb_tree_increment_model(Node *node) {
  return containers::neighbourOf(node, false);
}

template <class Node> Node *_Rb_tree_decrement_model(Node *node) {
  return containers::neighbourOf(node, true);
}

template <class Node>
void _Rb_tree_insert_and_rebalance_model(bool left, Node *node, Node *parent,
                                         Node &header) {
  using namespace containers;
  node->_M_left = node->_M_right = nullptr;
  paint(node, true);
  const bool isFirst = parent == &header;
  if (isFirst)
    header._M_parent = header._M_right = node;
  else if (left && parent == header._M_left)
    header._M_left = node;
  else if (!left && parent == header._M_right)
    header._M_right = node;
  setChild(parent, left, node);

  while (node != header._M_parent && isRed(node->_M_parent)) {
    parent = node->_M_parent;
    Node *above = parent->_M_parent;
    const bool onLeft = parent == above->_M_left;
    paint(above, true);
    if (Node *uncle = childOf(above, !onLeft); isRed(uncle)) {
      paint(parent, false);
      paint(uncle, false);
      node = above;
      continue;
    }
    if (node != childOf(parent, onLeft)) {
      rotateUp(node, header);
      parent = node;
    }
    paint(parent, false);
    rotateUp(parent, header);
    break;
  }
  paint(header._M_parent, false);
}

template <class Node>
Node *_Rb_tree_rebalance_for_erase_model(Node *node, Node &header) {
  using namespace containers;
  const bool isLast = header._M_left == header._M_right;
  if (node == header._M_left)
    header._M_left = isLast ? &header : neighbourOf(node, false);
  if (node == header._M_right)
    header._M_right = isLast ? &header : neighbourOf(node, true);

  // One with two children hands its place to the next, which has at most one.
  Node *gone =
      node->_M_left && node->_M_right ? neighbourOf(node, false) : node;
  Node *parent = gone->_M_parent;
  const bool left = gone == parent->_M_left, wasRed = isRed(gone);
  replace(gone, gone->_M_left ? gone->_M_left : gone->_M_right, header);
  if (gone != node) {
    replace(node, gone, header);
    setChild(gone, true, node->_M_left);
    setChild(gone, false, node->_M_right);
    paint(gone, isRed(node));
  }
  if (!wasRed)
    makeUpForBlack(parent == node ? gone : parent, left, header);
  return node;
}

namespace _Prime_rehash_policy {

template <class Policy>
std::pair<bool, std::size_t>
_M_need_rehash_model(const Policy *policy, std::size_t buckets,
                     std::size_t size, std::size_t more) {
  const containers::Growth growth =
      containers::askGrowth(*policy, buckets, size, more);
  policy->_M_next_resize = growth.state;
  return {growth.isDue, growth.buckets};
}

template <class Policy>
std::size_t _M_next_bkt_model(const Policy *policy, std::size_t least) {
  const containers::Growth growth = containers::askBuckets(*policy, least);
  policy->_M_next_resize = growth.state;
  return growth.buckets;
}

} // namespace _Prime_rehash_policy

namespace _List_node_base {

template <class Node> void _M_hook_model(Node *node, Node *next) {
  node->_M_next = next;
  node->_M_prev = next->_M_prev;
  node->_M_prev->_M_next = node;
  next->_M_prev = node;
}

template <class Node> void _M_unhook_model(Node *node) {
  node->_M_prev->_M_next = node->_M_next;
  node->_M_next->_M_prev = node->_M_prev;
}

} // namespace _List_node_base

// The library swaps the callables as bytes, and copies them as what they are.
namespace function {

template <class Function> void swap_model(Function *self, Function &other) {
  if (self == &other)
    return;
  const Function kept(*self);
  self->~Function();
  ::new (self) Function(static_cast<const Function &>(other));
  other.~Function();
  ::new (&other) Function(kept);
}

} // namespace function

// A string beside a real moves characters. As bytes they could be anything.
namespace char_traits {

template <class Char>
Char *copy_model(Char *to, const Char *from, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i)
    to[i] = from[i];
  return to;
}

} // namespace char_traits

} // namespace clad::builtin_models

// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)
