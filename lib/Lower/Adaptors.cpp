//===- Adaptors.cpp - The signatures that composed requests have ----------===//

#include "Lower/Adaptors.h"

#include "Emit/Emit.h"
#include "Lower/Holes.h"

#include "llvm/Support/FormatVariadic.h"

using namespace cuclad;

using Words = SmallVector<std::string>;

static std::string forwarded(const std::string &Name) {
  return llvm::formatv("static_cast<decltype({0}) &&>({0})", Name);
}

static std::string call(const std::string &Name, ArrayRef<Words> Groups) {
  Words All;
  for (const Words &Group : Groups)
    All.append(Group);
  return Name + "(" + list(All) + ")";
}

namespace {

/// Parameters that come after the function's own.
struct Group {
  Words Declared, Passed;
  /// Each as `_enter` finds it.
  Words Found;
};

class Adaptor {
public:
  Adaptor(Context &Ctx, const Request &R);
  std::string define(const Composition &Made, const std::string &Prefix);
  std::string defineForKernel() const;
  std::string defineDeclared(const std::string &Space) const;

private:
  void addTangents();
  void addAdjoints(Group &To);
  void addOutputs();
  std::string nextSlot() { return "_more[" + std::to_string(Slots++) + "]"; }

  std::string derivative() const;
  std::string directional() const;
  std::string gradient() const;
  std::string hessian() const;
  std::string jacobian(ArrayRef<bool> Updated) const;

  Context &Ctx;
  const Request &R;
  const Type *Returned;
  /// An argument's namespace may have a function of the same name.
  std::string Inner = "(" + R.Name + ")";
  /// Repeated holds the arguments for a function that is called several times.
  Words Declared, Passed, Repeated;
  Group Tangents, Adjoints, Products;
  unsigned Slots = 0;
  std::string Result = "void";
};

} // namespace

void Adaptor::addTangents() {
  for (auto [I, P] : llvm::enumerate(R.Target->Parameters)) {
    if (!R.Requested[I])
      continue;
    std::string Name = "_t" + std::to_string(I);
    const Type *Address = P.How == Passing::Scalar ? Ctx.pointerTo(P.Ty) : P.Ty;
    std::string Found = "*(" + Address->spell() + ")" + nextSlot();
    Tangents.Declared.push_back(spellParameter({Name, P.Ty, P.How}));
    Tangents.Passed.push_back(forwarded(Name));
    Tangents.Found.push_back(P.How == Passing::RValueReference
                                 ? "clad::moved(" + Found + ")"
                                 : Found);
  }
}

void Adaptor::addAdjoints(Group &To) {
  for (auto [I, P] : llvm::enumerate(R.Target->Parameters)) {
    if (!R.Requested[I])
      continue;
    const Type *Ty = adjointType(Ctx, P.Ty);
    std::string Name = "_d" + std::to_string(Slots);
    bool IsView = R.Assigns && P.How == Passing::Scalar && P.Ty->isPointer();
    To.Declared.push_back(IsView ? "clad::array_ref<" + Ty->Element->spell() +
                                       "> " + Name
                                 : Ty->spell(Name));
    To.Passed.push_back(Name);
    To.Found.push_back("(" + Ty->spell() + ")" + nextSlot());
  }
}

static std::string outputType(const Parameter &P) {
  return (P.How == Passing::Scalar ? "clad::matrix<" : "clad::array<") +
         P.Ty->Element->spell() + ">";
}

void Adaptor::addOutputs() {
  for (auto [I, P] : llvm::enumerate(R.Target->Parameters))
    if (hasJacobian(P))
      Adjoints.Declared.push_back(
          outputType(P) + " *" +
          Adjoints.Passed.emplace_back("_d" + std::to_string(I)));
}

Adaptor::Adaptor(Context &Ctx, const Request &R)
    : Ctx(Ctx), R(R), Returned(returnedType(*R.Target)) {
  for (auto [I, P] : llvm::enumerate(R.Target->Parameters)) {
    if (P.How == Passing::Result)
      continue;
    std::string Name = "_" + std::to_string(I);
    Declared.push_back(spellParameter({Name, P.Ty, P.How}));
    Passed.push_back(forwarded(Name));
    Repeated.push_back(P.How == Passing::Copy ? Name : forwarded(Name));
  }
  if (R.TheKind != Request::Hessian && R.TheKind != Request::Jacobian)
    Result = Returned->spell();
  switch (R.TheKind) {
  case Request::Gradient:
    addAdjoints(Adjoints);
    break;
  case Request::Jvp:
    addTangents();
    if (!Returned->isVoid())
      Result = llvm::formatv("clad::ValueAndPushforward<{0}, {0}>", Result);
    break;
  case Request::Hvp:
    addTangents();
    addAdjoints(Adjoints);
    addAdjoints(Products);
    break;
  case Request::Derivative:
    break;
  case Request::Hessian:
    Adjoints.Declared.push_back(
        Ctx.pointerTo(Returned)->spell(Adjoints.Passed.emplace_back("_out")));
    break;
  case Request::Jacobian:
    addOutputs();
  }
}

std::string Adaptor::derivative() const {
  if (!Returned->isAggregate())
    return "return " + call(Inner, {Passed}) + ";";
  return "clad::Storage<" + Result + "> _made{};\n  " +
         call(Inner, {{"*_made.get()"}, Passed}) +
         ";\n  return clad::moved(*_made.get());";
}

/// The adjoints of the arguments are the products, and those of their tangents
/// the gradient.
std::string Adaptor::directional() const {
  bool HasValue = !Returned->isVoid();
  std::string Call =
      call(Inner, {Passed, Tangents.Passed, Words(HasValue, "_value"),
                   Products.Passed, Adjoints.Passed});
  if (!HasValue)
    return Call + ";";
  return Returned->spell("_value") + ";\n  " +
         (R.TheKind == Request::Hvp ? Call + ";\n  return _value;"
                                    : "const auto _tangent = " + Call +
                                          ";\n  return {_value, _tangent};");
}

std::string Adaptor::gradient() const {
  std::string Text;
  Words Zeros, Whole, OfParts;
  unsigned Next = 0;
  for (auto [I, P] : llvm::enumerate(R.Target->Parameters)) {
    if (!R.Requested[I])
      continue;
    const std::string &Adjoint = Adjoints.Passed[Next++];
    size_t Before = OfParts.size();
    for (const Request::Part &Each : R.Parts) {
      if (Each.Parameter != I)
        continue;
      Zeros.push_back("_zeros" + std::to_string(Zeros.size()));
      Text +=
          Ctx.arrayOf(Each.Ty, Each.Count)->spell(Zeros.back()) + " = {};\n  ";
      OfParts.push_back(
          "&" + (P.How == Passing::Scalar ? Adjoint : "(*" + Adjoint + ")") +
          Each.Access);
    }
    if (OfParts.size() == Before)
      Whole.push_back(Adjoint);
  }
  return Text + "return " + call(Inner, {Passed, Zeros, Whole, OfParts}) + ";";
}

static std::string withLambda(const std::string &Inner, const Words &Repeated) {
  return "[&](auto &&..._more) { " + call(Inner, {Repeated, {"_more..."}}) +
         "; }";
}

std::string Adaptor::hessian() const {
  Words Arguments = {"_out", withLambda(Inner, Repeated)};
  for (const Request::Part &Each : R.Parts)
    Arguments.push_back(llvm::formatv("clad::detail::HessianPart<{0}, {1}>()",
                                      Each.Ty->spell(), Each.Count));
  return call(R.IsDiagonal ? "clad::detail::fillHessian<true>"
                           : "clad::detail::fillHessian<false>",
              {Arguments}) +
         ";";
}

std::string Adaptor::jacobian(ArrayRef<bool> Updated) const {
  Words Parts;
  unsigned Spare = 0;
  for (auto [I, P] : llvm::enumerate(R.Target->Parameters)) {
    const Type *Ty = P.How == Passing::Scalar ? P.Ty : P.Ty->Element;
    Spare += !R.Requested[I] && (Ty->isReal() || Ty->isInt());
    if (hasJacobian(P))
      Parts.push_back(llvm::formatv(
          "clad::detail::JacobianMemory<{0}, {1}>({2}_{3}, _d{3}, {4}, {5})",
          P.Ty->Element->spell(), outputType(P),
          P.How == Passing::Scalar ? "" : "&", I, R.Requested[I], Updated[I]));
    else if (R.Requested[I])
      Parts.push_back("clad::detail::JacobianNumber<" + Ty->spell() + ">()");
  }
  return call("clad::detail::fillJacobian",
              {{std::to_string(Spare), withLambda(Inner, Repeated)}, Parts}) +
         ";";
}

std::string Adaptor::define(const Composition &Made,
                            const std::string &Prefix) {
  std::string Body = R.TheKind == Request::Gradient     ? gradient()
                     : R.TheKind == Request::Derivative ? derivative()
                     : R.TheKind == Request::Hessian    ? hessian()
                     : R.TheKind == Request::Jacobian   ? jacobian(Made.Updated)
                                                        : directional();
  std::string Text =
      call(Prefix + "auto _call", {Declared, Tangents.Declared,
                                   Adjoints.Declared, Products.Declared}) +
      " -> " + Result + " {\n  " + Body + "\n}\n";
  if (R.hasFixedSignature())
    return Text;
  return Text +
         call(Prefix + "auto _enter", {Declared, {"void *const *_more"}}) +
         " -> " + Result + " {\n  return " +
         call("(_call)",
              {Passed, Tangents.Found, Adjoints.Found, Products.Found}) +
         ";\n}\n";
}

std::string Adaptor::defineForKernel() const {
  Words List = Products.Found;
  List.append(Adjoints.Found);
  List.push_back("nullptr");
  return call("static void _enter", {{"const clad::LaunchConfig &_given"},
                                     Declared,
                                     {"void *const *_more"}}) +
         " {\n  clad::LaunchConfig _config = _given;\n"
         "  const size_t _offset = (_config.sharedBytes + 15) / 16 * 16;\n"
         "  _config.sharedBytes = 2 * _offset + " +
         R.Name + "_layout().extraSharedBytes;\n  void *const _adjoints[] = {" +
         list(List) + "};\n  " +
         call("(_invoke)", {{"_config"},
                            Passed,
                            Tangents.Found,
                            {"(unsigned)_offset", "_adjoints"}}) +
         ";\n}\n";
}

std::string Adaptor::defineDeclared(const std::string &Space) const {
  const Request::Declaration &Own = *R.Declared;
  Words In = Declared, On = Passed;
  if (Own.TakesThis) {
    In.erase(In.begin());
    On[0] = "*this";
  }
  std::string Body;
  for (const std::string &Output : Adjoints.Passed)
    if (R.Assigns)
      Body += "clad::detail::clearOutput(" + Output + ");\n  ";
  bool IsGradient = R.TheKind == Request::Gradient;
  return Own.Opening +
         call("inline __attribute__((used)) " + Own.Attributes + "auto " +
                  Own.Owner + R.Name,
              {In, Adjoints.Declared}) +
         Own.Qualifiers + " -> " + (IsGradient ? "void" : Result) + " {\n  " +
         Body + (IsGradient ? "" : "return ") +
         call("::" + Space + "::_call", {On, Adjoints.Passed}) + ";\n}\n" +
         Own.Closing;
}

std::string cuclad::defineAdaptors(Context &Ctx, const Request &R,
                                   const Composition &Made, Side Where) {
  Adaptor Own(Ctx, R);
  return R.Target->IsKernel
             ? Own.defineForKernel()
             : Own.define(Made, Where == Side::Host ? "static "
                                                    : "static __device__ ");
}

std::string cuclad::defineDeclaredAdaptor(Context &Ctx, const Request &R,
                                          const std::string &Space) {
  return Adaptor(Ctx, R).defineDeclared(Space);
}
