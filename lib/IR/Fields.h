//===- Fields.h - What the IR's text says of each thing ---------*- C++ -*-===//
//
// The printer and the parser both work from these tables, so a new field or
// enumerator is one line here. Those of a .def file need none.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_IR_FIELDS_H
#define CUCLAD_IR_FIELDS_H

#include "IR/Errors.h"
#include "IR/Module.h"
#include "IR/Runtime.h"

#include <array>

namespace cuclad {

template <class T> struct Tag {
  using Described = T;
};

/// Starts `describe(Tag<T>(), Visit)`, which calls Visit with the name and the
/// pointer of each FIELD, or the name and the value of each CASE.
#define CUCLAD_DESCRIBE(T)                                                     \
  template <class Visitor> void describe(Tag<T> Which, Visitor Visit)
#define CUCLAD_FIELD(Name) Visit(#Name, &decltype(Which)::Described::Name)
#define CUCLAD_CASE(Name) Visit(#Name, decltype(Which)::Described::Name)

CUCLAD_DESCRIBE(OpAttributes) {
  CUCLAD_FIELD(Effects);
#define ATTRIBUTE(Type, Name, Default) CUCLAD_FIELD(Name);
#include "IR/Attributes.def"
}

/// A Type, with the names that it would give on demand.
struct NamedType : Type {
  std::string Name, Description;
};

CUCLAD_DESCRIBE(NamedType) {
  CUCLAD_FIELD(Name);
  CUCLAD_FIELD(Description);
  CUCLAD_FIELD(Size);
  CUCLAD_FIELD(Signed);
  CUCLAD_FIELD(IsUnion);
  CUCLAD_FIELD(IsPlain);
  CUCLAD_FIELD(HasDestructor);
  CUCLAD_FIELD(OverloadsAddress);
  CUCLAD_FIELD(HasMutableField);
  CUCLAD_FIELD(HidesReal);
  CUCLAD_FIELD(IsOpen);
  CUCLAD_FIELD(HasRealHeirs);
  CUCLAD_FIELD(IsAbstract);
  CUCLAD_FIELD(IsVirtualTable);
  CUCLAD_FIELD(IsEnum);
  CUCLAD_FIELD(Enumerators);
}

CUCLAD_DESCRIBE(Field) {
  CUCLAD_FIELD(Offset);
  CUCLAD_FIELD(IsBase);
  CUCLAD_FIELD(Names);
}

CUCLAD_DESCRIBE(Symbol) {
  CUCLAD_FIELD(Where);
  CUCLAD_FIELD(IsConst);
  CUCLAD_FIELD(Alignment);
  CUCLAD_FIELD(MayBeAlias);
  CUCLAD_FIELD(Names);
}

CUCLAD_DESCRIBE(Parameter) {
  CUCLAD_FIELD(Name);
  CUCLAD_FIELD(Ty);
  CUCLAD_FIELD(How);
  CUCLAD_FIELD(Names);
  CUCLAD_FIELD(Strays);
  CUCLAD_FIELD(IsThis);
}

// Callee::Touches is left out: the inliner works it out from the body.
CUCLAD_DESCRIBE(PlainCallee) {
  CUCLAD_FIELD(Pattern);
  CUCLAD_FIELD(Identity);
  CUCLAD_FIELD(Dispatcher);
  CUCLAD_FIELD(Custom);
  CUCLAD_FIELD(LaunchBound);
  CUCLAD_FIELD(Effects);
  CUCLAD_FIELD(Globals);
  CUCLAD_FIELD(WrittenGlobals);
  CUCLAD_FIELD(CallsUnknown);
  CUCLAD_FIELD(MayUseAnyGlobal);
  CUCLAD_FIELD(Recurses);
  CUCLAD_FIELD(Communicates);
  CUCLAD_FIELD(Channels);
  CUCLAD_FIELD(GivesTo);
  CUCLAD_FIELD(GetsFrom);
  CUCLAD_FIELD(IsSystem);
  CUCLAD_FIELD(IsOverloaded);
  CUCLAD_FIELD(IsSink);
  CUCLAD_FIELD(IsNonDifferentiable);
  CUCLAD_FIELD(IsLookup);
  CUCLAD_FIELD(IsIndirect);
  CUCLAD_FIELD(IsAssembly);
  CUCLAD_FIELD(IsConstructor);
  CUCLAD_FIELD(IsDestructor);
}

CUCLAD_DESCRIBE(Rule) {
  CUCLAD_FIELD(Pullback);
  CUCLAD_FIELD(Effects);
  CUCLAD_FIELD(Forward);
  CUCLAD_FIELD(PullbackFault);
  CUCLAD_FIELD(ForwardFault);
  CUCLAD_FIELD(Pushforward);
  CUCLAD_FIELD(PushforwardFault);
  CUCLAD_FIELD(PushesOnHost);
  CUCLAD_FIELD(PushesOnDevice);
  CUCLAD_FIELD(SkipsConstants);
  CUCLAD_FIELD(ReverseForward);
  CUCLAD_FIELD(FindsOwnAdjoint);
  CUCLAD_FIELD(State);
  CUCLAD_FIELD(Written);
  CUCLAD_FIELD(IsBrief);
  CUCLAD_FIELD(TakesCall);
  CUCLAD_FIELD(IsThreadSafe);
  CUCLAD_FIELD(OnHost);
  CUCLAD_FIELD(OnDevice);
  CUCLAD_FIELD(MaySeeDevice);
  CUCLAD_FIELD(IsLaunched);
  CUCLAD_FIELD(IsImported);
}

CUCLAD_DESCRIBE(Problem) {
  CUCLAD_FIELD(Id);
  CUCLAD_FIELD(Message);
  CUCLAD_FIELD(Advice);
}

CUCLAD_DESCRIBE(Type::Kind) {
  CUCLAD_CASE(Void);
  CUCLAD_CASE(Bool);
  CUCLAD_CASE(Int);
  CUCLAD_CASE(Real);
  CUCLAD_CASE(Pointer);
  CUCLAD_CASE(Array);
  CUCLAD_CASE(Record);
  CUCLAD_CASE(Handle);
}

CUCLAD_DESCRIBE(Resource) {
  CUCLAD_CASE(None);
  CUCLAD_CASE(Texture);
  CUCLAD_CASE(Surface);
}

CUCLAD_DESCRIBE(Effect) {
  CUCLAD_CASE(Pure);
  CUCLAD_CASE(Collective);
  CUCLAD_CASE(Reads);
  CUCLAD_CASE(Writes);
  CUCLAD_CASE(Opaque);
}

CUCLAD_DESCRIBE(Sharing) {
  CUCLAD_CASE(Nobody);
  CUCLAD_CASE(Grid);
  CUCLAD_CASE(Warp);
  CUCLAD_CASE(Table);
  CUCLAD_CASE(Anyone);
  CUCLAD_CASE(Unknown);
}

CUCLAD_DESCRIBE(Combiner) {
  CUCLAD_CASE(Other);
  CUCLAD_CASE(Add);
  CUCLAD_CASE(Sub);
  CUCLAD_CASE(And);
  CUCLAD_CASE(CompareAndSwap);
}

CUCLAD_DESCRIBE(Space) {
  CUCLAD_CASE(Host);
  CUCLAD_CASE(Device);
  CUCLAD_CASE(Constant);
  CUCLAD_CASE(Shared);
  CUCLAD_CASE(DynamicShared);
}

CUCLAD_DESCRIBE(Passing) {
  CUCLAD_CASE(Scalar);
  CUCLAD_CASE(Reference);
  CUCLAD_CASE(RValueReference);
  CUCLAD_CASE(Copy);
  CUCLAD_CASE(Result);
}

CUCLAD_DESCRIBE(RuntimeCall) {
  CUCLAD_CASE(None);
#define RUNTIME_CALL(Name, ...) CUCLAD_CASE(Name);
#include "IR/RuntimeCalls.def"
}

CUCLAD_DESCRIBE(MemoryCall) {
  CUCLAD_CASE(None);
#define MEMORY_CALL(Name, ...) CUCLAD_CASE(Name);
#include "IR/MemoryCalls.def"
}

CUCLAD_DESCRIBE(ErrorId) {
#define CLAD_ERROR(Name, ...) CUCLAD_CASE(Name);
#include "clad/Errors.def"
}

/// The types that text need not declare.
inline std::array<std::pair<StringRef, const Type *>, 11>
builtinTypes(const Context &Ctx) {
  return {{{"void", Ctx.Void},
           {"bool", Ctx.Bool},
           {"char", Ctx.Char},
           {"int", Ctx.Int},
           {"unsigned", Ctx.Unsigned},
           {"long", Ctx.Long},
           {"size_t", Ctx.Size},
           {"float", Ctx.Float},
           {"double", Ctx.Double},
           {"object", Ctx.RuntimeObject},
           {"context", Ctx.KernelContext}}};
}

template <class T>
constexpr bool IsText =
    std::is_same_v<T, std::string> || std::is_same_v<T, StringRef>;

template <class T, class = void> constexpr bool IsList = false;
template <class T>
constexpr bool
    IsList<T, std::void_t<typename T::value_type, typename T::iterator>> =
        !IsText<T>;

template <class T, class = void> constexpr bool IsRecord = false;
template <class T>
constexpr bool IsRecord<T, std::void_t<decltype(describe(Tag<T>(), nullptr))>> =
    std::is_class_v<T>;

} // namespace cuclad

#endif
