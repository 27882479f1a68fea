// A gradient call's ordinary host allocations.

#include "clad/Runtime/HostHeap.h"
#include "AddressMap.h"

#include <algorithm>
#include <malloc.h>
#include <map>
#include <new>
#include <vector>

namespace clad::detail {

struct HostHeap::Blocks {
  enum class Kind : unsigned char { Malloc, New, NewArray };

  struct Block {
    char *base;
    Kind kind;
    size_t alignment = 0;
    size_t bytes = 0;
    char *shadow = nullptr;
    /// Released, or given to something that outlives the call.
    bool isAccountedFor = false;
  };

  /// Records what \p allocate returns. Nothing can fail after that call.
  template <class Allocate>
  void *own(size_t bytes, Kind kind, size_t alignment, Allocate allocate) {
    // For the releases of each block and its shadow too: an inlined destructor
    // must not be cut short.
    if (const size_t most = released.size() + 2 * owned.size() + 2;
        released.capacity() < most)
      released.reserve(2 * most);
    auto node = owned.extract(owned.try_emplace(nullptr).first);
    char *base = static_cast<char *>(allocate());
    if (base) {
      // Code that we cannot see may have freed an earlier block there.
      owned.erase(owned.lower_bound(base),
                  owned.lower_bound(base + std::max<size_t>(bytes, 1)));
      node.key() = base;
      node.mapped() = {base, kind, alignment, bytes};
      owned.insert(std::move(node));
    }
    return base;
  }

  void dispose(const volatile void *p, Kind kind, size_t alignment,
               bool later) {
    if (!p)
      return;
    if (!later) {
      owned.erase(bytesOf(p));
      return release({bytesOf(p), kind, alignment});
    }
    released.push_back({bytesOf(p), kind, alignment});
    if (const auto found = owned.find(bytesOf(p)); found != owned.end())
      found->second.isAccountedFor = true;
  }

  Block *find(const volatile void *p) {
    const auto above = owned.upper_bound(bytesOf(p));
    if (above == owned.begin())
      return nullptr;
    Block &below = std::prev(above)->second;
    return below.base == p || Extent{below.base, below.bytes}.contains(p)
               ? &below
               : nullptr;
  }

  static void release(const Block &block) {
    if (block.kind == Kind::Malloc)
      std::free(block.base);
    else if (block.alignment && block.kind == Kind::New)
      ::operator delete(block.base, std::align_val_t(block.alignment));
    else if (block.alignment)
      ::operator delete[](block.base, std::align_val_t(block.alignment));
    else if (block.kind == Kind::New)
      ::operator delete(block.base);
    else
      ::operator delete[](block.base);
  }

  std::map<char *, Block> owned;
  std::vector<Block> released;
  AddressMap pages;
  std::map<const void *, const void *> partners;
};

CLAD_INLINE HostHeap::HostHeap() : blocks(new Blocks) {}

CLAD_INLINE HostHeap::~HostHeap() {
  for (const auto &[base, block] : blocks->owned)
    if (!block.isAccountedFor)
      Blocks::release(block);
  finishHost();
  delete blocks;
}

CLAD_INLINE void HostHeap::finishHost() {
  blocks->owned.clear();
  for (const Blocks::Block &block : blocks->released)
    Blocks::release(block);
  blocks->released.clear();
}

CLAD_INLINE void *HostHeap::malloc(size_t bytes) {
  return blocks->own(bytes, Blocks::Kind::Malloc, 0,
                     [=] { return std::malloc(bytes); });
}

CLAD_INLINE void *HostHeap::calloc(size_t count, size_t size) {
  return blocks->own(count * size, Blocks::Kind::Malloc, 0,
                     [=] { return std::calloc(count, size); });
}

CLAD_INLINE void *HostHeap::alignedAlloc(size_t alignment, size_t bytes) {
  return blocks->own(bytes, Blocks::Kind::Malloc, alignment,
                     [=] { return memalign(alignment, bytes); });
}

CLAD_INLINE void *HostHeap::operatorNew(size_t bytes, size_t alignment) {
  return blocks->own(bytes, Blocks::Kind::New, alignment, [=] {
    return alignment ? ::operator new(bytes, std::align_val_t(alignment))
                     : ::operator new(bytes);
  });
}

CLAD_INLINE void *HostHeap::operatorNewArray(size_t bytes, size_t alignment) {
  return blocks->own(bytes, Blocks::Kind::NewArray, alignment, [=] {
    return alignment ? ::operator new[](bytes, std::align_val_t(alignment))
                     : ::operator new[](bytes);
  });
}

CLAD_INLINE void *HostHeap::zeros(size_t bytes, size_t alignment) {
  blocks->released.push_back({nullptr, Blocks::Kind::Malloc});
  char *room = blocks->released.back().base =
      bytesOf(allocated(std::calloc(bytes + alignment, 1), bytes));
  return alignment ? room + -reinterpret_cast<size_t>(room) % alignment : room;
}

CLAD_INLINE void HostHeap::free(const volatile void *p) {
  blocks->dispose(p, Blocks::Kind::Malloc, 0, defersReleases);
}

CLAD_INLINE void HostHeap::operatorDelete(const volatile void *p,
                                          size_t alignment) {
  blocks->dispose(p, Blocks::Kind::New, alignment, defersReleases);
}

CLAD_INLINE void HostHeap::operatorDeleteArray(const volatile void *p,
                                               size_t alignment) {
  blocks->dispose(p, Blocks::Kind::NewArray, alignment, defersReleases);
}

CLAD_INLINE Extent HostHeap::extentAround(const volatile void *p) const {
  const Blocks::Block *block = blocks->find(p);
  if (!block && p) // Perhaps the end of a range.
    block = blocks->find(bytesOf(p) - 1);
  return block ? Extent{block->base, block->bytes} : Extent();
}

CLAD_INLINE size_t HostHeap::bytesKept(void *p, size_t bytes) const {
  const Blocks::Block *block = blocks->find(p);
  return std::min(bytes, block ? block->bytes : malloc_usable_size(p));
}

CLAD_INLINE void *HostHeap::hostShadow(const volatile void *p) {
  Blocks::Block *block = blocks->find(p);
  if (!block)
    return nullptr;
  if (!block->shadow)
    block->shadow =
        bytesOf(zeros(std::max<size_t>(block->bytes, 1), block->alignment));
  return block->shadow + (bytesOf(p) - block->base);
}

CLAD_INLINE void HostHeap::pair(const void *p, const void *shadow) {
  if (p && shadow && shadow != p &&
      blocks->partners.emplace(p, shadow).first->second != shadow)
    fail(ErrorId::HiddenAlias, {},
         "the function stores the pointer %p twice, with different adjoints: "
         "lay the adjoints out as their buffers are",
         p);
}

CLAD_INLINE void *HostHeap::partnerOf(const void *p) const {
  const auto found = blocks->partners.find(p);
  return bytesOf(found == blocks->partners.end() ? p : found->second);
}

CLAD_INLINE void HostHeap::joinShadow(const void *p, size_t bytes) {
  blocks->pages.join({bytesOf(p), bytes});
}

CLAD_INLINE void *HostHeap::shadowOfPage(const volatile void *p, size_t bytes) {
  return p ? blocks->pages.shadowAt(p, bytes) : nullptr;
}

CLAD_INLINE void HostHeap::hostEscapes(const volatile void *p) {
  if (Blocks::Block *block = blocks->find(p))
    block->isAccountedFor = true;
}

CLAD_INLINE void HostHeap::failOnShadow() {
  fail(ErrorId::Internal, {},
       "a shadow was requested for memory that the function did not "
       "allocate");
}

} // namespace clad::detail
