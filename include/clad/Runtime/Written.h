// The compiler follows a derivative through the caller's memory by its names.
// This stops a gradient that reads it under another name than it was written.
#pragma once

#include "List.h"

namespace clad {

class Written : detail::Immovable {
public:
  struct Range {
    const volatile void *start;
    size_t bytes;
  };
  /// Words of device memory, any of which may be a pointer.
  using Pointers = detail::List<const void *>;

  ~Written() {
    for (const Page &page : pages)
      std::free(page.words);
  }

  void add(const volatile void *start, size_t bytes) {
    const Span span = spanOf(start, bytes);
    if (!start || !bytes)
      return;
    hull = {hull.from < span.from ? hull.from : span.from,
            hull.to < span.to ? span.to : hull.to};
    if (bytes > PageWords)
      return addLarge(span);
    for (size_t word = span.from; word < span.to; ++word)
      wordsAround(word)[word % PageWords / 64] |= 1ULL << word % 64;
  }
  void add(Range range) { add(range.start, range.bytes); }
  void add(const Pointers &pointers) {
    for (const void *p : pointers)
      if (mayBeAddress(p))
        add(p, 1);
  }

  void avoid(const volatile void *start, size_t bytes, const char *where,
             const char *name) const {
    const Span span = spanOf(start, bytes);
    if (bytes && span.meets(hull) && contains(span))
      detail::fail({},
                   "%s: %s is also reached under another name, which the "
                   "gradient cannot follow: use only one, or pass both and "
                   "request them",
                   where, name);
  }
  void avoid(Range range, const char *where, const char *name) const {
    avoid(range.start, range.bytes, where, name);
  }
  void avoid(const Pointers &pointers, const char *where,
             const char *name) const {
    for (const void *p : pointers)
      avoid(p, 1, where, name);
  }

private:
  /// No real is smaller.
  static constexpr size_t WordBytes = 2, PageWords = size_t(1) << 16;

  /// In words.
  struct Span {
    size_t from, to;
    bool meets(Span other) const { return from < other.to && other.from < to; }
  };
  /// A bit for each word, as small writes come in any number and order.
  struct Page {
    size_t number;
    unsigned long long *words;
  };

  static Span spanOf(const volatile void *start, size_t bytes) {
    const auto address = reinterpret_cast<size_t>(start);
    return {address / WordBytes, (address + bytes + WordBytes - 1) / WordBytes};
  }

  static bool mayBeAddress(const void *p) {
    return reinterpret_cast<size_t>(p) >> 57 == 0;
  }

  size_t placeOf(size_t word) const {
    return pages.countWhile(
        [&](const Page &page) { return page.number < word / PageWords; });
  }

  unsigned long long *wordsAround(size_t word) {
    if (recent.words && recent.number == word / PageWords)
      return recent.words;
    const size_t at = placeOf(word);
    if (at == pages.size() || pages[at].number != word / PageWords) {
      pages.makeRoom();
      pages.insert(at, {word / PageWords,
                        static_cast<unsigned long long *>(detail::allocated(
                            std::calloc(PageWords / 8, 1), PageWords / 8))});
    }
    return (recent = pages[at]).words;
  }

  size_t firstEndingAfter(size_t word) const {
    return large.countWhile([&](Span each) { return each.to <= word; });
  }

  void addLarge(Span span) {
    const size_t at = firstEndingAfter(span.from);
    for (; at < large.size() && large[at].meets(span); large.erase(at))
      span = {large[at].from < span.from ? large[at].from : span.from,
              large[at].to < span.to ? span.to : large[at].to};
    large.insert(at, span);
  }

  bool contains(Span span) const {
    if (const size_t at = firstEndingAfter(span.from);
        at < large.size() && large[at].meets(span))
      return true;
    for (size_t at = placeOf(span.from); at < pages.size(); ++at) {
      const size_t first = pages[at].number * PageWords;
      if (first >= span.to)
        break;
      for (size_t word = first < span.from ? span.from : first;
           word < span.to && word < first + PageWords; ++word)
        if (pages[at].words[word % PageWords / 64] >> word % 64 & 1)
          return true;
    }
    return false;
  }

  Span hull = {~size_t(0), 0};
  detail::List<Span> large;
  detail::List<Page> pages;
  Page recent = {};
};

} // namespace clad
