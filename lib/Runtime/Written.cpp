// The set of addresses that a gradient call has written.

#include "clad/Runtime/Written.h"
#include "clad/Runtime/Error.h"

#include <algorithm>
#include <bitset>
#include <map>

namespace clad {

class Written::Words {
public:
  /// In words of two bytes, as no real is smaller.
  struct Span {
    size_t from, to;
  };

  static Span spanOf(const volatile void *start, size_t bytes) {
    const auto address = reinterpret_cast<size_t>(start);
    return {address / 2, (address + bytes + 1) / 2};
  }

  void add(Span span) {
    hull = {std::min(hull.from, span.from), std::max(hull.to, span.to)};
    if (span.to - span.from > PageWords / 2)
      return addLarge(span);
    for (size_t word = span.from; word < span.to; ++word) {
      if (!recent || recent->first != word / PageWords)
        recent = &*pages.try_emplace(word / PageWords).first;
      recent->second[word % PageWords] = true;
    }
  }

  bool meets(Span span) const {
    if (span.to <= hull.from || hull.to <= span.from)
      return false;
    if (const auto next = large.upper_bound(span.from);
        next != large.end() && next->second < span.to)
      return true;
    for (auto page = pages.lower_bound(span.from / PageWords);
         page != pages.end() && page->first * PageWords < span.to; ++page) {
      const size_t first = page->first * PageWords;
      for (size_t word = std::max(first, span.from);
           word < std::min(span.to, first + PageWords); ++word)
        if (page->second[word - first])
          return true;
    }
    return false;
  }

private:
  static constexpr size_t PageWords = size_t(1) << 16;
  using Pages = std::map<size_t, std::bitset<PageWords>>;

  void addLarge(Span span) {
    for (auto next = large.upper_bound(span.from);
         next != large.end() && next->second < span.to;
         next = large.erase(next))
      span = {std::min(span.from, next->second),
              std::max(span.to, next->first)};
    large[span.to] = span.from;
  }

  Span hull = {~size_t(0), 0};
  /// Disjoint spans: the start of each, by its end.
  std::map<size_t, size_t> large;
  /// A bit for each word, as small writes come in any number and order.
  Pages pages;
  Pages::value_type *recent = nullptr;
};

CLAD_INLINE Written::Written() : words(new Words) {}
CLAD_INLINE Written::~Written() { delete words; }

CLAD_INLINE void Written::add(const volatile void *start, size_t bytes) {
  if (start && bytes)
    words->add(Words::spanOf(start, bytes));
}

CLAD_INLINE void Written::add(Pointers pointers) {
  constexpr int addressBits = 57;
  for (size_t i = 0; i < pointers.count; ++i)
    if (reinterpret_cast<size_t>(pointers.first[i]) >> addressBits == 0)
      add(pointers.first[i], 1);
}

CLAD_INLINE void Written::avoid(const volatile void *start, size_t bytes,
                                const char *where, const char *name) const {
  if (bytes && words->meets(Words::spanOf(start, bytes)))
    detail::fail(ErrorId::HiddenAlias, {},
                 "%s: %s is also reached under another name, which the "
                 "gradient cannot follow: use only one, or pass both and "
                 "request them",
                 where, name);
}

CLAD_INLINE void Written::avoid(Pointers pointers, const char *where,
                                const char *name) const {
  for (size_t i = 0; i < pointers.count; ++i)
    avoid(pointers.first[i], 1, where, name);
}

} // namespace clad
