//===- Memory.cpp - Normal forms of reads and writes ----------------------===//

#include "Analysis/PointsTo.h"
#include "IR/Runtime.h"
#include "Normalize/Passes.h"

using namespace cuclad;

static constexpr uint64_t MaxExpandedBytes = 128;

static void expandCopy(Builder &B, Op &O, const Type *Element) {
  Context &Ctx = *B.Ctx;
  Value *Count = B.binary(Opcode::Div, O.operand(2),
                          Ctx.constant(Ctx.Size, Element->Size));
  if (Count->isConstant() && !O.is(MemoryCall::Memmove)) {
    const Type *Whole = Ctx.arrayOf(Element, Count->Int);
    Value *To = B.cast(O.operand(0), Ctx.pointerTo(Whole));
    return O.is(Opcode::Copy) ? B.copyObject(To, O.operand(1))
                              : B.zeroObject(To);
  }
  Value *To = B.cast(O.operand(0), Ctx.pointerTo(Element));
  Op &Loop = B.createFor(Ctx.constant(Ctx.Size, 0), Opcode::Lt, Count, 1, "i");
  Builder Inside = B.atStart(Loop.body());
  Value *I = Loop.Args[0];
  if (O.is(Opcode::Fill))
    return Inside.zeroObject(Inside.offset(To, I));
  Value *From = Inside.cast(O.operand(1), To->Ty);
  if (O.is(MemoryCall::Memmove)) {
    Value *Last = Inside.binary(Opcode::Sub, Count, Ctx.constant(Ctx.Size, 1));
    I = Inside.select(Inside.binary(Opcode::Gt, To, From),
                      Inside.binary(Opcode::Sub, Last, I), I);
  }
  Inside.copyObject(Inside.offset(To, I), Inside.offset(From, I));
}

bool cuclad::expandCopies(Function &F, Side Where) {
  bool Changed = false;
  walk(*F.Body, [&](Op &O) {
    if (!O.is(Opcode::Copy, Opcode::Fill) || isCudaCall(O) ||
        (O.is(Opcode::Fill) && !O.operand(1)->equals(0)))
      return;
    const Type *Element = tracedElementType(O.operand(0));
    if (!Element && O.is(Opcode::Copy))
      Element = tracedElementType(O.operand(1));
    Value *Bytes = O.operand(2);
    if (!Element || !Element->Size ||
        (Bytes->isConstant() && Bytes->Int % Element->Size))
      return;
    bool IsSmall = Bytes->isConstant() &&
                   static_cast<uint64_t>(Bytes->Int) <= MaxExpandedBytes;
    // It would need a loop, for the overlap, where the rest give straight code.
    if (O.is(MemoryCall::Memmove) && Bytes->isConstant() &&
        !Element->holdsPointers())
      return;
    if (IsSmall || Where == Side::Device || Element->holdsPointers()) {
      Builder B(*F.Ctx, O);
      expandCopy(B, O, Element);
      O.erase();
      Changed = true;
    }
  });
  return Changed;
}

void cuclad::formUpdates(Function &F) {
  for (Op *Store : collect(*F.Body, Opcode::Store)) {
    Value *Address = Store->operand(0);
    Op *Sum = Store->operand(1)->producer();
    if (!Sum || !Sum->is(Opcode::Add, Opcode::Sub) ||
        !Sum->result()->Ty->isReal() || Sum->result()->Users.size() != 1)
      continue;
    Op *Load = Sum->operand(0)->from(Opcode::Load);
    if (!Load || Load->operand(0) != Address || Load->Parent != Store->Parent ||
        Load->result()->Users.size() != 1 ||
        std::any_of(Load->getIterator(), Store->getIterator(), [](Op &O) {
          return anyOp(O,
                       [](Op &Any) { return Any.Effects >= Effect::Writes; });
        }))
      continue;
    Builder B(*F.Ctx, *Store);
    Value *Term = Sum->operand(1);
    B.create(
        Opcode::Update,
        {Address, Sum->is(Opcode::Sub) ? B.unary(Opcode::Neg, Term) : Term});
    Store->erase();
  }
  removeDeadCode(F);
}

void cuclad::hoistPushes(Function &F) {
  for (Op *Push : collect(*F.Body, Opcode::Push)) {
    auto At = Push->getIterator();
    auto Blocks = [&](Op &O) {
      return &O == Push->operand(1)->Def || anyOp(O, [](Op &Any) {
        return Any.is(Opcode::Push, Opcode::Recurse);
      });
    };
    while (At != Push->Parent->Ops.begin() && !Blocks(*std::prev(At)))
      --At;
    if (&*At != Push)
      Push->moveBefore(*At);
  }
}
