//===- Needs.cpp - What a kernel's launcher is told -----------------------===//

#include "Lower/Needs.h"

#include "Analysis/Effects.h"
#include "Analysis/Recursion.h"

#include "llvm/Support/FormatVariadic.h"

using namespace cuclad;

/// The reverse of a recursion has larger frames than the default stack expects.
static constexpr unsigned RecursionStackBytes = 4096;

uint64_t LauncherNeeds::maskOfWrites(Function &F) const {
  PointsTo Pointers(F);
  Effects Memory(F, Pointers, /*Disjoint=*/true);
  ObjectSet Written;
  for (const Effects::Access &Write : Memory.Writes)
    Written |= Write.Objects;
  uint64_t Mask = 0;
  for (auto [Bit, Index] : llvm::enumerate(Buffers))
    Mask |= uint64_t(Pointers.of(F.Params[Index]).intersects(Written))
            << Bit % 64;
  return Mask;
}

static bool writesElsewhere(Function &F) {
  PointsTo Pointers(F);
  return llvm::any_of(
      Effects(F, Pointers, /*Disjoint=*/true).Writes,
      [&](const Effects::Access &Write) {
        if (Write.By->is(Opcode::Call) && Write.By->Target->IsSink)
          return false;
        if (Write.By->is(Opcode::Call) && Write.By->Target->IsAssembly &&
            llvm::any_of(Write.By->operands(), [](Value *V) {
              Op *Cast = V->from(Opcode::Cast);
              return Cast && V->Ty->isInt() &&
                     Cast->operand(0)->Ty->isPointer();
            }))
          return true;
        // A pointer that was made from an integer leads to no object.
        return (Write.Objects.empty() && !Write.By->is(Opcode::Call)) ||
               Pointers.any(Write.Objects, [](const Object &O) {
                 return O.TheKind == Object::Indirect ||
                        O.TheKind == Object::Foreign ||
                        (O.TheKind == Object::Static && O.Sym->isOnDevice());
               });
      });
}

/// After such a call there is no device left to replay on.
static bool endsKernel(const Op &O) {
  return O.is(Opcode::Call) && O.Target->IsSystem &&
         llvm::is_contained({"__assert_fail", "__assertfail", "__trap"},
                            O.Target->Name);
}

LauncherNeeds::LauncherNeeds(Function &Primal)
    : Ranges(findRanges(Primal)), Late(findLateReads(Primal)) {
  for (Value *Param : Primal.Params)
    if (Param->Ty->isPointer())
      Buffers.push_back(Param->Index);
  Writes = maskOfWrites(Primal);
  WritesElsewhere = writesElsewhere(Primal);
  for (auto [Bit, Index] : llvm::enumerate(Buffers))
    Unused |= uint64_t(Primal.Params[Index]->Users.empty()) << Bit % 64;
  // What could not be lowered may use any pointer.
  if (anyOp(*Primal.Body,
            [](Op &O) { return O.is(Opcode::Unsupported, Opcode::Launch); })) {
    Unused = 0;
    Writes = ~uint64_t(0);
  }
  HasSideEffects = anyOp(*Primal.Body, [](Op &O) {
    return (O.is(Opcode::Call, Opcode::Verbatim, Opcode::Runtime,
                 Opcode::Unsupported, Opcode::Alloc, Opcode::Free,
                 Opcode::Launch) &&
            O.Effects == Effect::Opaque && !endsKernel(O)) ||
           (O.is(Opcode::Atomic) && O.hasUsedResult()) ||
           (O.is(Opcode::Cast) && O.result()->Ty->isPointer() &&
            O.operand(0)->Ty->isInt()) ||
           (O.is(Opcode::Load) && O.result()->Ty->isPointer() &&
            !baseOf(O.operand(0))->from(Opcode::Var));
  });
}

void LauncherNeeds::addVariant(const Reversed &Variant, bool IsFast) {
  Function &F = *Variant.Gradient;
  int Slot = IsFast ? 0 : 1;
  for (auto [Bit, Index] : llvm::enumerate(Buffers))
    Reads[Slot] |= uint64_t(!F.Params[Index]->Users.empty()) << Bit % 64;
  Clobbers[Slot] = maskOfWrites(F);
  UsesTape[Slot] = anyOp(*F.Body, [](Op &O) { return O.is(Opcode::Push); });
  Recurses |= anyOp(*F.Body, recurses);
  if (IsFast)
    Common.Assumed = Variant.Needs.Assumed;
  Common.ExtraSharedBytes =
      std::max(Common.ExtraSharedBytes, Variant.Needs.ExtraSharedBytes);
  Common.DynamicShadows =
      std::max(Common.DynamicShadows, Variant.Needs.DynamicShadows);
  for (auto [Position, Format, IsValue, IsMixed] : Variant.Needs.Widened)
    Widened[Slot] +=
        llvm::formatv("{{{0}, {1}, {2}, {3}}, ", Position,
                      Format->spell() != "__half", IsValue, IsMixed)
            .str();
  Common.NeedsDisjoint |= Variant.Needs.NeedsDisjoint;
}

static std::string spell(const clad::RangeProgram &Ranges, size_t Buffers) {
  std::string Text = "{";
  for (ArrayRef<short> List :
       {ArrayRef(Ranges.read), ArrayRef(Ranges.written)}) {
    Text += "{";
    for (short Step : List.take_front(Buffers))
      Text += std::to_string(Step) + ", ";
    Text += "}, ";
  }
  Text += std::to_string(Ranges.stepCount) + ", {";
  for (int I = 0; I < Ranges.stepCount; ++I) {
    const auto [Operation, TypeBytes, Left, Right] = Ranges.steps[I];
    Text += llvm::formatv("{0}{{{1}, {2}, {3}, {4}},", I % 4 ? " " : "\n",
                          int(Operation), int(TypeBytes), Left, Right)
                .str();
  }
  return Text + "}}";
}

std::string LauncherNeeds::str() const {
  std::string Terms;
  for (auto [Number, Condition] : llvm::enumerate(Common.Assumed.Conditions))
    for (const auto &[Factors, Coefficient] : Condition.Terms) {
      Terms += "{" + std::to_string(Coefficient) + ", " +
               std::to_string(Number) + ", {";
      for (unsigned Factor : Factors)
        Terms += std::to_string(Factor + 1) + ", ";
      Terms += "}}, ";
    }
  return llvm::formatv(
      "{{{0:x}, {{{1:x}, {2:x}}, {{{3:x}, {4:x}}, {5:x}, {6}, "
      "{7}, {{{8}, {9}}, {10}, {11}, {12}, {{{13}}, {14}, {{{{{15}}, {{{16}}}, "
      "{17:x}, {18},\n{19}, {20:x}, {21:x}}",
      Writes, Reads[0], Reads[1], Clobbers[0], Clobbers[1],
      Common.Assumed.UnitDimensions, Common.ExtraSharedBytes,
      Common.DynamicShadows, UsesTape[0], UsesTape[1], HasSideEffects,
      Recurses ? RecursionStackBytes : 0, Common.Assumed.BlockMultiple, Terms,
      Common.NeedsDisjoint, Widened[0], Widened[1], Unused, WritesElsewhere,
      spell(Ranges, Buffers.size()), Late.Always, Late.IfShifted);
}

bool cuclad::mayRestrict(Function &Kernel) {
  return !anyOp(*Kernel.Body, [](Op &O) {
    if (O.is(Opcode::Load))
      return O.result()->Ty->isPointer() || O.operand(0)->Ty->PointsToVolatile;
    if (O.is(Opcode::Global))
      return O.Sym->Where == Space::Device && !O.Sym->IsConst;
    if (O.is(Opcode::Call))
      return O.Effects == Effect::Opaque && !O.Target->IsSink;
    return O.is(Opcode::Barrier, Opcode::WarpBarrier, Opcode::Fence);
  });
}
