#include "Device/Block.h"
#include "Device/Hooks.h"
#include "Machine/Memory.h"
#include "Support/Report.h"

#include <cstdio>
#include <cstring>

namespace cuclad::sim {

static const char *readableString(const char *Text) {
  if (!Text)
    return "(null)";
  const Allocation *Buffer = findAllocation(Text);
  return Buffer ? Buffer->dataAt(Text) : Text;
}

namespace {
/// printf's arguments arrive in a struct, each at its natural alignment.
class PackedArguments {
public:
  explicit PackedArguments(const char *Data) : Data(Data) {}

  template <class T> T next() {
    T Value{};
    Offset += -Offset % sizeof(T);
    if (Data)
      std::memcpy(static_cast<void *>(&Value), Data + Offset, sizeof(T));
    Offset += sizeof(T);
    ++Count;
    return Value;
  }
  int32_t count() const { return Count; }

private:
  const char *Data;
  size_t Offset = 0;
  int32_t Count = 0;
};
} // namespace

/// \p Spec runs from the percent sign to the conversion letter.
static void printOne(std::string Spec, PackedArguments &Arguments) {
  for (size_t Star = Spec.find('*'); Star != std::string::npos;
       Star = Spec.find('*'))
    Spec.replace(Star, 1, std::to_string(Arguments.next<int32_t>()));
  const char Letter = Spec.back();
  if (Letter == 's')
    std::printf(Spec.c_str(), readableString(Arguments.next<const char *>()));
  else if (Letter == 'p')
    std::printf(Spec.c_str(), Arguments.next<void *>());
  else if (std::strchr("aAeEfFgG", Letter))
    std::printf(Spec.c_str(), Arguments.next<double>());
  else if (!std::strchr("cdiouxX", Letter))
    std::fputs(Letter == '%' ? "%" : Spec.c_str(), stdout);
  else if (Spec.find_first_of("ljzt") != std::string::npos)
    std::printf(Spec.c_str(), Arguments.next<int64_t>());
  else
    std::printf(Spec.c_str(), Arguments.next<int32_t>());
}

int32_t hooks::print(const char *Format, const char *Arguments) {
  if (!Format)
    return -1;
  PackedArguments Packed(Arguments);
  for (const char *Rest = readableString(Format); *Rest;) {
    size_t Length = std::strcspn(Rest, "%");
    if (Length != 0) {
      std::fwrite(Rest, 1, Length, stdout);
    } else {
      Length = 1 + std::strspn(Rest + 1, "#0123456789-+ .*hljzt");
      Length += Rest[Length] ? 1 : 0;
      printOne(std::string(Rest, Length), Packed);
    }
    Rest += Length;
  }
  return Packed.count();
}

static std::string inKernel() {
  return concat(" in kernel '", runningThread().Owner->launch().Code->Name,
                "'");
}

void hooks::assertionFailed(const char *Condition, const char *File,
                            uint32_t Line) {
  printError(
      concat("assertion '", readableString(Condition), "' failed", inKernel()),
      {concat("at ", readableString(File), ':', Line, " by ",
              runningThread().describe())});
  runningThread().Owner->abort(cudaErrorAssert);
}

static std::string atSite(SiteId Site) {
  return concat("at ", describeSite(Site), " by ", runningThread().describe());
}

void hooks::trap(SiteId Site) {
  printError("trap" + inKernel(), {atSite(Site)});
  runningThread().Owner->abort(cudaErrorLaunchFailure);
}

void hooks::unsupported(const char *What, SiteId Site) {
  fail(concat("unsupported ", What, inKernel()), {atSite(Site)});
}

} // namespace cuclad::sim
