//===- Builder.cpp - Creating and copying operations ----------------------===//

#include "IR/Builder.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace cuclad;

/// Longer arrays are copied by a loop, and so stay in memory.
static constexpr uint64_t MaxUnrolledScalars = 32;

Builder Builder::before(Op &O) const {
  Builder B = *this;
  B.Before = &O;
  return B;
}

Op &Builder::create(Opcode Code, ArrayRef<Value *> Operands, const Type *Result,
                    std::string FunctionName) {
  Op &O = Ctx->newOp(Code, Where);
  O.IsAdjoint = IsAdjoint;
  O.FunctionName = std::move(FunctionName);
  for (Value *V : Operands)
    O.addOperand(V);
  if (Result && !Result->isVoid())
    Ctx->addResult(O, Result);
  O.moveBefore(*Before);
  return O;
}

Value *Builder::binary(Opcode Code, Value *L, Value *R) {
  bool Compares = Code >= Opcode::Lt && Code <= Opcode::Ne;
  return make(Code, {L, R}, Compares ? Ctx->Bool : L->Ty);
}

Value *Builder::select(Value *Condition, Value *Then, Value *Else) {
  return make(Opcode::Select, {Condition, Then, Else}, Then->Ty);
}

Value *Builder::cast(Value *V, const Type *To) {
  return make(Opcode::Cast, {V}, To);
}

Value *Builder::math(std::string Name, ArrayRef<Value *> Operands,
                     const Type *Result) {
  return create(Opcode::Math, Operands, Result, std::move(Name)).result();
}

Op &Builder::verbatim(std::string Pattern, ArrayRef<Value *> Operands,
                      const Type *Result, Effect Effects) {
  Op &O = create(Opcode::Verbatim, Operands, Result);
  O.Pattern = std::move(Pattern);
  O.Effects = Effects;
  return O;
}

Op &Builder::unsupported(ErrorId Id, std::string What, std::string Advice,
                         ArrayRef<Value *> Operands, const Type *Result) {
  Op &O = create(Opcode::Unsupported, Operands, Result);
  O.Message = std::move(What);
  O.Error = Id;
  O.Advice = std::move(Advice);
  return O;
}

Op &Builder::comment(std::string Text) {
  Op &O = create(Opcode::Comment);
  O.Message = std::move(Text);
  return O;
}

Value *Builder::var(const Type *Ty, std::string Name) {
  Value *V = create(Opcode::Var, {}, Ctx->pointerTo(Ty)).result();
  V->Name = std::move(Name);
  return V;
}

Value *Builder::global(const Symbol *Sym) {
  Op &O = create(Opcode::Global, {}, Ctx->pointerTo(Sym->Ty, Sym->IsConst));
  O.Sym = Sym;
  return O.result();
}

Value *Builder::offset(Value *Pointer, Value *Count) {
  return make(Opcode::Offset, {Pointer, Count}, Pointer->Ty);
}

static const Type *pointerLike(Context &Ctx, Value *Model, const Type *To) {
  return Ctx.pointerTo(To, Model->Ty->PointsToConst,
                       Model->Ty->PointsToVolatile);
}

Value *Builder::member(Value *Record, unsigned Index) {
  const Type *Ty = Record->Ty->Element->Fields[Index].Ty;
  Op &O = create(Opcode::Member, {Record}, pointerLike(*Ctx, Record, Ty));
  O.FieldIndex = Index;
  return O.result();
}

Value *Builder::decay(Value *Array) {
  return make(Opcode::Decay, {Array},
              pointerLike(*Ctx, Array, Array->Ty->Element->Element));
}

Value *Builder::load(Value *Address) {
  return create(Opcode::Load, {Address}, Address->Ty->Element).result();
}

void Builder::store(Value *Address, Value *V) {
  create(Opcode::Store, {Address, cast(V, Address->Ty->Element)});
}

Op &Builder::createIf(Value *Condition) {
  Op &O = create(Opcode::If, {Condition});
  Ctx->addRegion(O);
  Ctx->addRegion(O);
  return O;
}

Op &Builder::createLoop() {
  Op &O = create(Opcode::Loop);
  Ctx->addRegion(O).yield().addOperand(Ctx->boolean(true));
  Ctx->addRegion(O);
  return O;
}

Value *Builder::carry(Op &Loop, Value *Initial, std::string Name) {
  Loop.addOperand(Initial);
  Value *Arg = Ctx->addArg(Loop, Initial->Ty);
  Ctx->addResult(Loop, Initial->Ty)->Name = Arg->Name = std::move(Name);
  Loop.body().yield().addOperand(Arg);
  return Arg;
}

Value *Builder::merge(Op &If, Value *Then, Value *Else) {
  If.Regions[0]->yield().addOperand(Then);
  If.Regions[1]->yield().addOperand(Else);
  return Ctx->addResult(If, Then->Ty);
}

Op &Builder::createFor(Value *From, Opcode Compare, Value *To, int64_t Step,
                       std::string Name) {
  Op &Loop = createLoop();
  Value *I = carry(Loop, From, std::move(Name));
  Region &Test = *Loop.Regions[0];
  Test.yield().setOperand(0, atEnd(Test).binary(Compare, I, To));
  Loop.body().yield().setOperand(
      0, atEnd(Loop.body())
             .binary(Step < 0 ? Opcode::Sub : Opcode::Add, I,
                     Ctx->constant(I->Ty, std::abs(Step))));
  return Loop;
}

static void visitScalars(Builder &B, ArrayRef<Value *> Objects, bool MayLoop,
                         llvm::function_ref<void(ArrayRef<Value *>)> Visit) {
  const Type *Ty = Objects[0]->Ty->Element;
  auto Descend = [&](llvm::function_ref<Value *(Value *)> Step) {
    visitScalars(B, llvm::map_to_vector(Objects, Step), MayLoop, Visit);
  };
  if (Ty->isArray() && MayLoop && Ty->countScalars() > MaxUnrolledScalars) {
    Op &Loop = B.createFor(B.Ctx->constant(B.Ctx->Int, 0), Opcode::Lt,
                           B.Ctx->constant(B.Ctx->Int, Ty->Count), 1, "i");
    Op *Outside = std::exchange(B.Before, &Loop.body().Ops.front());
    Descend([&](Value *V) { return B.element(V, Loop.Args[0]); });
    B.Before = Outside;
  } else if (Ty->isArray()) {
    for (uint64_t I = 0; I < Ty->Count; ++I)
      Descend([&](Value *V) {
        return B.element(V, B.Ctx->constant(B.Ctx->Int, I));
      });
  } else if (Ty->IsUnion && Ty->Fields.size() > 1) {
    // Which member is live is not known, so all that can be copied is bytes.
    const Type *Bytes = B.Ctx->arrayOf(B.Ctx->Char, Ty->Size);
    Descend([&](Value *V) { return B.cast(V, pointerLike(*B.Ctx, V, Bytes)); });
  } else if (Ty->isRecord()) {
    for (unsigned I = 0; I < Ty->Fields.size(); ++I)
      Descend([&](Value *V) { return B.member(V, I); });
  } else {
    Visit(Objects);
  }
}

void Builder::forEachScalar(ArrayRef<Value *> Objects,
                            llvm::function_ref<void(ArrayRef<Value *>)> Visit) {
  visitScalars(*this, Objects, /*MayLoop=*/false, Visit);
}

void Builder::copyObject(Value *To, Value *From) {
  From = cast(From, pointerLike(*Ctx, From, To->Ty->Element));
  visitScalars(*this, {To, From}, /*MayLoop=*/true,
               [&](ArrayRef<Value *> At) { store(At[0], load(At[1])); });
}

void Builder::copyPointers(Value *To, Value *From) {
  visitScalars(*this, {To, From}, /*MayLoop=*/true, [&](ArrayRef<Value *> At) {
    if (At[0]->Ty->Element->isPointer())
      store(At[0], load(At[1]));
  });
}

void Builder::zeroObject(Value *Object) {
  visitScalars(*this, {Object}, /*MayLoop=*/true, [&](ArrayRef<Value *> At) {
    store(At[0], Ctx->constant(At[0]->Ty->Element, 0));
  });
}

Op &Builder::cloneShell(const Op &O, ArrayRef<Value *> Operands) {
  Op &Copy = create(O.Code, Operands);
  static_cast<OpAttributes &>(Copy) = O;
  for (Value *V : O.Results)
    Ctx->addResult(Copy, V->Ty)->Name = V->Name;
  for (Value *V : O.Args)
    Ctx->addArg(Copy, V->Ty)->Name = V->Name;
  for (size_t I = 0; I < O.Regions.size(); ++I)
    Ctx->addRegion(Copy);
  return Copy;
}

Value *Cloner::map(Value *V) {
  if (V->isLiteral())
    return V;
  if (Value *Known = Values.lookup(V))
    return Known;
  return Outside ? Outside(V) : V;
}

SmallVector<Value *> Cloner::map(ArrayRef<Value *> Vs) {
  SmallVector<Value *> Mapped;
  for (Value *V : Vs)
    Mapped.push_back(map(V));
  return Mapped;
}

Op &Cloner::cloneShell(Op &O, Builder &B) {
  Op &Copy = B.cloneShell(O, map(O.operands()));
  Ops[&O] = &Copy;
  for (Op **Link : {&Copy.Leaves, &Copy.Reenters, &Copy.PushedBy})
    if (Op *Copied = Ops.lookup(*Link))
      *Link = Copied;
  for (auto [Old, New] : llvm::zip(O.Results, Copy.Results))
    Values[Old] = New;
  for (auto [Old, New] : llvm::zip(O.Args, Copy.Args))
    Values[Old] = New;
  return Copy;
}

Op &Cloner::clone(Op &O, Builder &B) {
  Op &Copy = cloneShell(O, B);
  for (auto [Old, New] : llvm::zip(O.Regions, Copy.Regions))
    for (Value *V : cloneInto(*Old, B.atEnd(*New)))
      New->yield().addOperand(V);
  return Copy;
}

SmallVector<Value *> Cloner::cloneInto(Region &R, Builder B) {
  for (Op &O : llvm::drop_end(R.Ops))
    clone(O, B);
  return map(R.yield().operands());
}

Function &cuclad::cloneFunction(Function &F) {
  Function &Copy = F.Ctx->newFunction(F.Name, F.Where);
  Cloner C;
  for (auto [V, How] : llvm::zip(F.Params, F.Passings))
    C.Values[V] = Copy.addParam({V->Name, V->Ty, How});
  for (Value *V : C.cloneInto(*F.Body, Builder(*F.Ctx, Copy.Body->yield())))
    Copy.Body->yield().addOperand(V);
  return Copy;
}

void cuclad::splice(Region &From, Op &Before) {
  while (!From.isEmpty())
    From.Ops.front().moveBefore(Before);
}
