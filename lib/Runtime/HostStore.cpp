#include "HostStore.h"

#include <cerrno>
#include <cstring>
#include <string>
#include <unistd.h>

namespace clad::detail {

CLAD_INLINE HostStore::~HostStore() {
  if (file)
    std::fclose(file);
}

CLAD_INLINE void HostStore::giveMemory() noexcept {
  if (!pinned.empty() && !pinned.front().blocks.empty())
    Pool::instance().givePinned(
        pinned,
        timeline.lastStream(pinned.front().blocks.front().location.device));
}

/// The machine's memory, or its container's.
CLAD_INLINE size_t hostMemoryBytes() {
  const size_t physical = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  char text[32] = "";
  if (std::FILE *limit = std::fopen("/sys/fs/cgroup/memory.max", "r")) {
    text[std::fread(text, 1, sizeof(text) - 1, limit)] = 0;
    std::fclose(limit);
  }
  const size_t allowed = std::strtoull(text, nullptr, 10);
  return allowed ? std::min(allowed, physical) : physical;
}

CLAD_INLINE void HostStore::open() {
  constexpr size_t leastPage = 4 << 10, largestPage = 4 << 20;
  static const size_t chosen = environmentBytes("CUCLAD_HOST_BUDGET");
  const size_t budget = chosen ? chosen : hostMemoryBytes() / 4;
  pinned = Pool::instance().takePinned();
  pageBytes = std::clamp(budget / 8, leastPage, largestPage);
  maxFrames = std::max<size_t>(budget / pageBytes, 1);
}

CLAD_INLINE size_t HostStore::put(Extent source, Location location,
                                  StreamId streamId) {
  if (!pageBytes)
    open();
  forEachPage(top, source.bytes,
              [&](size_t number, size_t within, size_t bytes, size_t done) {
                Page &page = pages[number];
                Frame &frame = frameFor(page);
                page.liveBytes += bytes;
                page.isDirty = true;
                timeline.wait(streamId, frame.uses);
                copyBytes(frame.memory + within, {Space::Pinned},
                          source.base + done, location, bytes,
                          timeline.stream(streamId),
                          "moving a snapshot to the host");
                frame.uses.note(timeline.stamp(streamId));
              });
  top += source.bytes;
  return top - source.bytes;
}

CLAD_INLINE void HostStore::get(size_t offset, Extent target, Location location,
                                StreamId streamId) {
  forEachPage(offset, target.bytes,
              [&](size_t number, size_t within, size_t bytes, size_t done) {
                Frame &frame = frameFor(pages.at(number));
                timeline.wait(streamId, frame.uses);
                copyBytes(target.base + done, location, frame.memory + within,
                          {Space::Pinned}, bytes, timeline.stream(streamId),
                          "fetching a snapshot from the host");
                frame.uses.note(timeline.stamp(streamId));
              });
}

CLAD_INLINE void HostStore::drop(size_t offset, size_t bytes) {
  forEachPage(offset, bytes, [&](size_t number, size_t, size_t part, size_t) {
    Page &page = pages.at(number);
    page.liveBytes -= part;
    if (page.liveBytes > 0)
      return;
    if (page.fileOffset)
      freeFileOffsets.push_back(*page.fileOffset);
    if (page.frame) {
      (*page.frame)->page = nullptr;
      frames.splice(frames.begin(), frames, *page.frame);
    }
    pages.erase(number);
  });
}

CLAD_INLINE HostStore::Frame &HostStore::frameFor(Page &page) {
  if (!page.frame) {
    const auto frame = takeFrame();
    frame->page = &page;
    page.frame = frame;
    if (page.fileOffset)
      readIn(*frame);
  }
  frames.splice(frames.end(), frames, *page.frame);
  return frames.back();
}

CLAD_INLINE void HostStore::addFrame() {
  std::vector<Block> &blocks = pinned.front().blocks;
  if (blocks.size() == frames.size()) {
    const Location location = {Space::Pinned, currentDevice()};
    Block &block = blocks.emplace_back(Block{nullptr, pageBytes, location});
    if (const cudaError_t code =
            cudaHostAlloc(&block.base, pageBytes, cudaHostAllocPortable)) {
      // The system pins no more, so the file takes the rest.
      blocks.pop_back();
      if (frames.empty())
        check(code, "allocating host memory for a snapshot");
      cudaGetLastError();
      maxFrames = frames.size();
      return;
    }
    block.id = bufferIdOf(block.base);
  }
  frames.push_front({blocks[frames.size()].base, nullptr, {}});
  size_t &peak = Meter::counts().use.peakHostBytes;
  peak = std::max(peak, frames.size() * pageBytes);
}

CLAD_INLINE HostStore::Frames::iterator HostStore::takeFrame() {
  if ((frames.empty() || frames.front().page) && frames.size() < maxFrames)
    addFrame();
  if (Page *page = frames.front().page) {
    if (page->isDirty)
      writeOut(frames.front());
    page->frame.reset();
  }
  return frames.begin();
}

CLAD_INLINE const char *spillFolder() {
  const char *named = std::getenv("TMPDIR");
  // /tmp is often in memory.
  return named && *named ? named : "/var/tmp";
}

CLAD_INLINE void HostStore::failOnFile() {
  const std::string reason =
      std::strerror(errno) +
      std::string(
          "; set TMPDIR to a folder with room, or raise CUCLAD_HOST_BUDGET");
  failAtSite(ErrorId::OutOfMemory, cudaErrorMemoryAllocation,
             "keeping snapshots in a file in", spillFolder(), reason.c_str());
}

CLAD_INLINE void HostStore::writeOut(Frame &frame) {
  if (!file) {
    std::string path = spillFolder() + std::string("/cuclad-XXXXXX");
    const int descriptor = mkstemp(path.data());
    // Without a name, it goes when the process does.
    if (descriptor >= 0 && unlink(path.c_str()) == 0)
      file = fdopen(descriptor, "r+");
    if (!file)
      failOnFile();
  }
  Page &page = *frame.page;
  if (!page.fileOffset && !freeFileOffsets.empty()) {
    page.fileOffset = freeFileOffsets.back();
    freeFileOffsets.pop_back();
  } else if (!page.fileOffset) {
    page.fileOffset = fileBytes;
    fileBytes += pageBytes;
  }
  timeline.waitOnHost(frame.uses, "moving a snapshot to the host");
  if (std::fseek(file, long(*page.fileOffset), SEEK_SET) != 0 ||
      std::fwrite(frame.memory, pageBytes, 1, file) != 1 ||
      std::fflush(file) != 0)
    failOnFile();
  page.isDirty = false;
  size_t &peak = Meter::counts().use.peakFileBytes;
  peak = std::max(peak, fileBytes);
}

CLAD_INLINE void HostStore::readIn(Frame &frame) {
  timeline.waitOnHost(frame.uses, "fetching a snapshot from the host");
  if (std::fseek(file, long(*frame.page->fileOffset), SEEK_SET) != 0 ||
      std::fread(frame.memory, pageBytes, 1, file) != 1)
    failOnFile();
}

} // namespace clad::detail
