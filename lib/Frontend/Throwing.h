//===- Throwing.h - What an exception finds on its way ----------*- C++ -*-===//

#ifndef CUCLAD_FRONTEND_THROWING_H
#define CUCLAD_FRONTEND_THROWING_H

#include "clang/AST/DeclCXX.h"

#include <vector>

namespace cuclad {

inline bool isNoexcept(const clang::FunctionDecl *Decl) {
  const auto *Prototype = Decl->getType()->castAs<clang::FunctionProtoType>();
  return !isUnresolvedExceptionSpec(Prototype->getExceptionSpecType()) &&
         Prototype->isNothrow();
}

/// Whether the destructor of \p T, or of its elements, is `noexcept(false)`.
inline bool destructorMayThrow(clang::QualType T) {
  const clang::CXXRecordDecl *Class =
      T.isNull() ? nullptr
                 : T->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  if (!Class || !Class->hasDefinition() || Class->hasTrivialDestructor() ||
      !Class->getDestructor())
    return false;
  const auto *Prototype =
      Class->getDestructor()->getType()->castAs<clang::FunctionProtoType>();
  return !isUnresolvedExceptionSpec(Prototype->getExceptionSpecType()) &&
         !Prototype->isNothrow();
}

/// Keeps the temporaries of an expression among the variables, while a
/// statement or a loop inside it has temporaries of its own.
template <class Cleanup> class Shelved {
public:
  Shelved(std::vector<Cleanup> &Temporaries, std::vector<Cleanup> &Variables)
      : Temporaries(Temporaries), Variables(Variables), Depth(Variables.size()),
        Outer(std::exchange(Temporaries, {})) {
    llvm::append_range(Variables, Outer);
  }
  Shelved(const Shelved &) = delete;
  ~Shelved() {
    auto First = Variables.begin() + Depth;
    Variables.erase(First, First + Outer.size());
    Temporaries = std::move(Outer);
  }

private:
  std::vector<Cleanup> &Temporaries, &Variables;
  size_t Depth;
  std::vector<Cleanup> Outer;
};

/// The finished parts of an object that is being built. They count as
/// temporaries until it is whole, so that an exception destroys them.
template <class Cleanup> class Parts {
public:
  explicit Parts(std::vector<Cleanup> &Temporaries)
      : Temporaries(Temporaries), Start(Temporaries.size()) {}
  Parts(const Parts &) = delete;
  ~Parts() {
    for (size_t Place : llvm::reverse(Places))
      Temporaries.erase(Temporaries.begin() + Place);
  }

  void add(const Cleanup &Part) { insert(Temporaries.size(), Part); }
  /// Clang destroys these after all the temporaries of their initializers.
  void addElement(const Cleanup &Part) { insert(Start + Places.size(), Part); }

private:
  void insert(size_t Place, const Cleanup &Part) {
    if (!Part.Ty.isDestructedType())
      return;
    Places.push_back(Place);
    Temporaries.insert(Temporaries.begin() + Place, Part);
  }

  std::vector<Cleanup> &Temporaries;
  size_t Start;
  llvm::SmallVector<size_t> Places;
};

} // namespace cuclad

#endif
