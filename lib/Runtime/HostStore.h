// Holds the snapshots for which the devices have no room: in pinned host
// memory, and beyond its budget in a file.
//
// It is one long sequence of bytes, divided into pages. A page is in a frame of
// pinned memory while a stream copies to or from it. When the frames run out,
// the one that has been idle longest is written to the file.
#pragma once

#include "Pool.h"
#include "Timeline.h"

#include <list>
#include <map>
#include <optional>

namespace clad::detail {

class HostStore : Immovable {
public:
  explicit HostStore(Timeline &order) : timeline(order) {}
  ~HostStore();

  /// The timeline must have been joined or drained.
  void giveMemory() noexcept;

  /// Starts to copy \p source on a stream, and returns the copy's offset.
  size_t put(Extent source, Location location, StreamId streamId);

  /// Starts to fill \p target on a stream, with the bytes from \p offset on.
  void get(size_t offset, Extent target, Location location, StreamId streamId);

  void drop(size_t offset, size_t bytes);

private:
  struct Page;

  struct Frame {
    char *memory = nullptr;
    Page *page = nullptr;
    Uses uses;
  };
  using Frames = std::list<Frame>;

  struct Page {
    size_t liveBytes = 0;
    std::optional<Frames::iterator> frame;
    std::optional<size_t> fileOffset;
    bool isDirty = false;
  };

  /// Calls `visit(pageNumber, offsetInPage, bytes, bytesBefore)` for each page
  /// that a range covers.
  template <class Visit>
  void forEachPage(size_t offset, size_t bytes, Visit visit) {
    for (size_t done = 0, part; done < bytes; done += part) {
      const size_t within = (offset + done) % pageBytes;
      part = std::min(bytes - done, pageBytes - within);
      visit((offset + done) / pageBytes, within, part, done);
    }
  }

  void open();
  Frame &frameFor(Page &page);
  void addFrame();
  Frames::iterator takeFrame();
  void writeOut(Frame &frame);
  void readIn(Frame &frame);
  [[noreturn]] static void failOnFile();

  Timeline &timeline;
  size_t pageBytes = 0, maxFrames = 0;
  size_t top = 0; ///< The offset of the next put.
  std::map<size_t, Page> pages;
  Frames frames; ///< The free ones, and then the others by their latest use.
  PinnedSets pinned;
  std::FILE *file = nullptr;
  size_t fileBytes = 0;
  std::vector<size_t> freeFileOffsets;
};

} // namespace clad::detail
