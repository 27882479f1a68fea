//===- Parts.cpp - Parts of parameters as inputs of their own -------------===//
//
// The rest of `v` has no tangent when `v[2]` is requested, and nothing says how
// long `v` is. So the part stays a constant, and a new input is added to it:
//
//   x = v[i]   =>   x = v[i] + (&v[i] == &v[2] ? e : 0)
//
//===----------------------------------------------------------------------===//

#include "AD/Forward/Forward.h"
#include "IR/Builder.h"
#include "IR/Errors.h"

using namespace cuclad;

static Value *addressOf(Builder &B, Value *Param, const Request::Part &Part) {
  Value *Address = Param;
  for (auto [Kind, Index] : Part.Path)
    switch (Kind) {
    case Request::Step::Field:
      Address = B.member(Address, Index);
      break;
    case Request::Step::Element:
      Address = B.offset(Address, B.Ctx->constant(B.Ctx->Long, Index));
      break;
    case Request::Step::Enter:
      Address =
          Address->Ty->Element->isArray() ? B.decay(Address) : B.load(Address);
      break;
    }
  return Address;
}

/// Has all that used \p V use its sum with \p Term. The sum is exact at zero,
/// and folds to \p V there.
static void add(Builder B, Value *V, Value *Term) {
  SmallVector<Op *> Users(V->Users.begin(), V->Users.end());
  B.IsAdjoint = true;
  Value *Sum = B.binary(Opcode::Add, V, Term);
  Sum->Name = V->Name;
  for (Op *User : Users)
    for (auto [I, Operand] : llvm::enumerate(User->operands()))
      if (Operand == V)
        User->setOperand(I, Sum);
}

namespace {

/// A part in memory, and the parameter that is added to it.
struct Perturbed {
  const Request::Part &Part;
  Value *Start, *Added;

  Value *termAt(Builder &B, Value *Index) const {
    return Added->Ty->isPointer() ? B.load(B.offset(Added, Index)) : Added;
  }

  void addToLoad(Context &Ctx, Op &Load) const {
    Builder B(Ctx, Load);
    Value *Address = B.cast(Load.operand(0), Start->Ty);
    Value *Index = Ctx.constant(Ctx.Long, 0), *IsIn = nullptr;
    if (Part.Count == 1) {
      IsIn = B.binary(Opcode::Eq, Address, Start);
    } else {
      Index = B.make(Opcode::Sub, {Address, Start}, Ctx.Long);
      IsIn = B.binary(Opcode::Lt, B.cast(Index, Ctx.Size),
                      Ctx.constant(Ctx.Size, Part.Count));
    }
    Op &If = B.createIf(IsIn);
    Builder Inside = B.atEnd(*If.Regions[0]);
    add(B.after(Load), Load.result(),
        B.merge(If, termAt(Inside, Index), Ctx.constant(Part.Ty, 0)));
  }

  /// For memory that the function writes anyway.
  void addInPlace(Builder B) const {
    Context &Ctx = *B.Ctx;
    Value *Index = Ctx.constant(Ctx.Long, 0);
    if (Part.Count > 1) {
      Op &Loop = B.createFor(Index, Opcode::Lt,
                             Ctx.constant(Ctx.Long, Part.Count), 1, "i");
      Index = Loop.Args[0];
      B = B.atStart(Loop.body());
    }
    Value *Cell = B.offset(B.cast(Start, Ctx.pointerTo(Part.Ty)), Index);
    B.IsAdjoint = true;
    B.store(Cell, B.binary(Opcode::Add, B.load(Cell), termAt(B, Index)));
  }
};

} // namespace

void cuclad::perturbParts(Function &F, ArrayRef<Request::Part> Parts,
                          bool AsNumbers, const ReverseRequest &Request,
                          std::vector<Problem> &Problems) {
  Context &Ctx = *F.Ctx;
  SmallVector<Op *> Original = collect(*F.Body, [](Op &) { return true; });
  Builder Entry(Ctx, F.Body->Ops.front());
  SmallVector<Value *> Starts;
  for (const Request::Part &Part : Parts)
    Starts.push_back(addressOf(Entry, F.Params[Part.Parameter], Part));
  PointsTo Pointers(F);
  Activity Active = activityFor(F, Pointers, Request);

  for (auto [Part, Start] : llvm::zip(Parts, Starts)) {
    Perturbed Input{
        Part, Start,
        F.addParam({"_e_" + F.Params[Part.Parameter]->Name,
                    AsNumbers ? Part.Ty : Ctx.pointerTo(Part.Ty, true)})};
    if (!Start->Ty->isPointer()) {
      add(Entry, Start, Input.termAt(Entry, Ctx.constant(Ctx.Long, 0)));
      continue;
    }
    auto Touches = [&, Start = Start, Ty = Part.Ty](Op *O, bool WrittenOnly) {
      return Pointers
          .accessedBy(*O, WrittenOnly, Ty->isReal() ? AsReals : AsIntegers)
          .intersects(Pointers.of(Start));
    };
    if (llvm::any_of(Original, [&](Op *O) {
          return O->is(Opcode::Store, Opcode::Update, Opcode::Atomic,
                       Opcode::Copy, Opcode::Fill)
                     ? Touches(O, true)
                     : Active.hasAdjoint(*O) && Touches(O, true);
        })) {
      Input.addInPlace(Entry);
      continue;
    }
    for (Op *O : Original)
      if (O->is(Opcode::Load) && O->result()->Ty == Part.Ty &&
          Touches(O, false))
        Input.addToLoad(Ctx, *O);
      else if (!O->is(Opcode::Load) && Active.hasAdjoint(*O) &&
               Touches(O, false))
        Problems.push_back(
            {O->Where, ErrorId::PartInBulk,
             "cannot follow '" + Part.Spelling + "' into " +
                 (O->Target ? "'" + O->Target->Name + "'" : "a copy") +
                 ", which is given all of '" + F.Params[Part.Parameter]->Name +
                 "'",
             "request the whole parameter from clad::jvp, clad::hvp or "
             "clad::gradient"});
  }
}
