// nvcc compiles a file once for each architecture and once for the host, and
// each pass must see the same kernels and instances of kernel templates. So
// kernels are as the device's pass made them, and host code that may launch
// them is as the host's pass made it, and all passes see both.

#include "Compose.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <set>

namespace cuclad::gen {

/// Text that the printer leaves for the compiler to tidy.
static constexpr const char *Silence = R"(
#ifdef __NVCC__
#pragma nv_diag_suppress 111, 128, 177, 186, 549, 550, 940
#endif
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-value"
)";

static std::string heading() {
  return Banner.str() +
         " Do not edit; generate it again when its input changes.\n";
}

/// A header name has no escapes, so a quote in one needs the other brackets.
static llvm::Expected<std::string> include(const fs::path &File,
                                           const fs::path &From) {
  std::string Whole = resolved(File);
  std::string Path =
      fs::path(Whole).lexically_relative(resolved(From).parent_path());
  if (Path.find_first_of("\"\n\r") == std::string::npos)
    return "#include \"" + Path + "\"\n";
  if (Whole.find_first_of(">\n\r") == std::string::npos)
    return "#include <" + Whole + ">\n";
  return failure("no #include can name '" + Whole + "'");
}

static std::string onlyIf(StringRef Test, const std::string &Text) {
  return Text.empty() ? "" : Test.str() + "\n" + Text + "#endif\n";
}

static std::string bySide(const std::string &Device, const std::string &Host) {
  if (Device == Host)
    return Host;
  if (Device.empty())
    return onlyIf("#ifndef __CUDA_ARCH__", Host);
  return onlyIf("#ifdef __CUDA_ARCH__",
                Host.empty() ? Device : Device + "#else\n" + Host);
}

/// The text of the architecture that is being compiled. For the host's pass,
/// that is the oldest one's.
static std::string
byArchitecture(const Passes &All,
               llvm::function_ref<std::string(const Pass &)> TextOf) {
  std::string Newer, Last;
  for (const Pass &Each : All.Devices) {
    std::string Own = TextOf(Each);
    if (&Each != &All.Devices.front() && Own != Last)
      Newer += (Newer.empty() ? "#if !defined(__CUDA_ARCH__) || " : "#elif ") +
               ("__CUDA_ARCH__ < " + std::to_string(Each.Architecture)) + "\n" +
               Last;
    Last = Own;
  }
  return Newer.empty() ? Last : Newer + "#else\n" + Last + "#endif\n";
}

static const Gradient &find(const Pass &In, const std::string &Id) {
  static const Gradient None;
  auto Found = llvm::find_if(
      In.Gradients, [&](const Gradient &Each) { return Each.Id == Id; });
  return Found == In.Gradients.end() ? None : *Found;
}

static std::string architectureCheck(const Passes &All) {
  if (All.Devices.empty() || !All.Devices[0].ReadsArchitecture)
    return "";
  std::string Test = "#if defined(__CUDA_ARCH__)";
  for (const Pass &Each : All.Devices)
    Test += " && __CUDA_ARCH__ != " + std::to_string(Each.Architecture);
  return onlyIf(Test, "#error \"the input depends on the architecture: give "
                      "cuclad-gen this compile's -arch or -gencode "
                      "[cuclad-export-architecture]\"\n");
}

static llvm::Error checkKernels(const Passes &All) {
  for (const Gradient &Host : All.Host.Gradients)
    for (const Pass &Each : All.Devices) {
      const Gradient &Device = find(Each, Host.Id);
      if (Host.Kernels.empty() ||
          (!Device.Kernels.empty() &&
           llvm::all_of(Host.Offered, [&](const std::string &Name) {
             return llvm::is_contained(Device.Offered, Name);
           })))
        continue;
      return failure("the host and the device see different launches in the "
                     "gradient of '" +
                     Host.Name +
                     "'; keep them, and the request, out of tests of "
                     "__CUDA_ARCH__ [cuclad-device-pass]");
    }
  return llvm::Error::success();
}

namespace {

/// The generated code, before what it needs is known.
struct Body {
  void add(const Passes &All, const std::string &Id, StringRef Name);

  /// Entries hold the text that getCode() returns, so they come last.
  std::string Code, Entries;
  /// The part of the host's text that a device's pass sees too.
  std::string Shared;
};

} // namespace

void Body::add(const Passes &All, const std::string &Id, StringRef Name) {
  const Gradient &Host = find(All.Host, Id);
  auto OnDevice = [&](std::string Gradient::*Part) {
    return byArchitecture(
        All, [&](const Pass &Each) { return find(Each, Id).*Part; });
  };
  std::string Functions = OnDevice(&Gradient::Functions);
  bool IsShared =
      All.Devices.empty() ||
      (Functions.empty() &&
       (!Host.Kernels.empty() || find(All.Devices[0], Id).HostUsesKernels));
  Code += "\n// The gradient of '" + Name.str() + "'.\nnamespace " + Id +
          "_code {\n" + OnDevice(&Gradient::Kernels) +
          bySide(IsShared ? Host.Functions : Functions, Host.Functions) + "}\n";
  Entries +=
      bySide(IsShared ? Host.Entry : OnDevice(&Gradient::Entry), Host.Entry);
  if (IsShared)
    Shared += Host.Functions;
}

static std::string lookupsOf(const Pass &Own) {
  std::string Text;
  for (bool HasKey : {true, false})
    for (const Gradient &Each : Own.Gradients)
      if (!Each.Entry.empty() && Each.HasKey == HasKey)
        Text += "  if (" + Each.Test + ")\n    return ::" + Each.Id + ";\n";
  return Text;
}

static std::string declarationsOf(const Passes &All, std::string Shared) {
  llvm::erase_if(Shared, llvm::isSpace);
  auto OnDevice = [&](const Pass &Own) {
    std::map<std::string, std::string> Needed = Own.Declarations;
    for (const auto &Each : All.Host.Declarations)
      if (StringRef(Shared).contains(Each.first))
        Needed.insert(Each);
    return llvm::join(llvm::make_second_range(Needed), "");
  };
  std::string Host =
      llvm::join(llvm::make_second_range(All.Host.Declarations), "");
  return All.Devices.empty() ? Host
                             : bySide(byArchitecture(All, OnDevice), Host);
}

llvm::Expected<std::string> composeSource(const Options &Given,
                                          const Passes &All) {
  if (llvm::Error Fault = checkKernels(All))
    return Fault;
  llvm::MapVector<StringRef, StringRef> Requests;
  std::set<std::string> Macros;
  for (const Pass &Each :
       llvm::concat<const Pass>(llvm::ArrayRef(All.Host), All.Devices)) {
    for (const Gradient &Made : Each.Gradients)
      Requests.try_emplace(Made.Id, Made.Name);
    Macros.insert(Each.Macros.begin(), Each.Macros.end());
  }
  if (Requests.empty())
    return failure(
        "'" + Given.Input.string() +
        "' does not call clad::gradient, and there is no --function");
  llvm::Expected<std::string> Input = include(Given.Input, Given.Output);
  if (!Input)
    return Input.takeError();

  Body Made;
  for (auto [Id, Name] : Requests)
    Made.add(All, Id.str(), Name);
  std::string Functions;
  for (const Prototype &Each : All.Host.Prototypes)
    Functions += "\n" + Each.Definition;

  std::string Text = heading() +
                     "// Compile it in place of the file that it includes.\n\n"
                     "#define CLAD_EXPORT_FORMAT " +
                     std::to_string(Format) +
                     "\n#include \"clad/Differentiator/Differentiator.h\"\n\n" +
                     *Input + architectureCheck(All) + Silence;
  for (const std::string &Name : Macros)
    Text += "#undef " + Name + "\n";
  Text += "#include CLAD_INCLUDE_LAST\n";
  std::string Host = lookupsOf(All.Host);
  return Text + declarationsOf(All, Made.Shared + Functions) + Made.Code +
         "\n// What each call of clad::gradient finds.\n" + Made.Entries +
         "\ntemplate <class _Key>\nCLAD_HOST_DEVICE clad::detail::Entry\n"
         "clad::detail::findExported(const Wanted<_Key> &_wanted) {\n" +
         (All.Devices.empty() ? Host
                              : bySide(byArchitecture(All, lookupsOf), Host)) +
         "  return nullptr;\n}\n" + Functions;
}

llvm::Expected<std::string> composeHeader(const Options &Given,
                                          const Pass &Host) {
  std::set<std::string> Libraries, Headers, Classes;
  std::string Declarations;
  for (const Prototype &Each : Host.Prototypes) {
    for (const std::string &Name : Each.Libraries)
      Libraries.insert("#include <" + Name + ">\n");
    for (const std::string &Path : Each.Headers) {
      llvm::Expected<std::string> Line = include(Path, Given.Header);
      if (!Line)
        return Line.takeError();
      Headers.insert(*Line);
    }
    Classes.insert(Each.Classes.begin(), Each.Classes.end());
    Declarations += "\n" + Each.Declaration;
  }
  std::string Text = heading() + "#pragma once\n";
  for (const auto *Group : {&Headers, &Libraries, &Classes})
    Text += (Group->empty() ? "" : "\n") + llvm::join(*Group, "");
  return Text + Declarations;
}

static std::string forMake(const fs::path &Path) {
  std::string Escaped;
  for (char C : Path.string()) {
    if (C == ' ' || C == '#')
      Escaped += '\\';
    Escaped.append(C == '$' ? 2 : 1, C);
  }
  return Escaped;
}

std::string composeDependencies(const Options &Given, const Passes &All) {
  std::set<fs::path> Files;
  for (const Pass &Each :
       llvm::concat<const Pass>(llvm::ArrayRef(All.Host), All.Devices))
    for (const std::string &File : Each.Files)
      Files.insert(resolved(File));
  std::string Text = forMake(Given.Output) + ":";
  for (const fs::path &File : Files)
    Text += " \\\n  " + forMake(File);
  return Text + "\n";
}

} // namespace cuclad::gen
