#include "Database.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/StringSaver.h"

namespace json = llvm::json;

namespace cuclad::gen {
namespace {

struct Entry {
  std::string Folder, File, Text;
  Words Arguments;
};

bool fromJSON(const json::Value &From, Entry &To, json::Path Where) {
  json::ObjectMapper Fields(From, Where);
  return Fields && Fields.map("directory", To.Folder) &&
         Fields.map("file", To.File) &&
         Fields.mapOptional("command", To.Text) &&
         Fields.mapOptional("arguments", To.Arguments);
}

} // namespace

static Words wordsOf(const Entry &Found) {
  if (!Found.Arguments.empty())
    return Found.Arguments;
  llvm::BumpPtrAllocator Memory;
  llvm::StringSaver Saver(Memory);
  llvm::SmallVector<const char *> Split;
  llvm::cl::TokenizeGNUCommandLine(Found.Text, Saver, Split);
  return {Split.begin(), Split.end()};
}

llvm::Expected<Command> findCommand(const Options &Given) {
  std::error_code Ignored;
  fs::path Path = Given.Database;
  if (fs::is_directory(Path, Ignored))
    Path /= "compile_commands.json";
  auto File = llvm::MemoryBuffer::getFile(Path.string());
  if (!File)
    return llvm::createFileError(Path.string(), File.getError());
  auto Entries = json::parse<std::vector<Entry>>((*File)->getBuffer());
  if (!Entries)
    return llvm::createFileError(Path.string(), Entries.takeError());

  for (const fs::path &Wanted : {resolved(Given.Output), resolved(Given.Input)})
    for (const Entry &Each : *Entries) {
      fs::path Folder = resolved(Path).parent_path() / Each.Folder;
      if (resolved(Folder / Each.File) == Wanted)
        return Command{Folder, wordsOf(Each)};
    }
  return failure("'" + Path.string() + "' has no command for '" +
                 Given.Input.string() + "' or for '" + Given.Output.string() +
                 "'");
}

} // namespace cuclad::gen
