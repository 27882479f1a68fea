//===- Sweeps.cpp - The two sweeps, and branches and recursion in them ----===//

#include "AD/Reverse/Sweeps.h"
#include "IR/Runtime.h"

using namespace cuclad;

Sweeps::Entered::Entered(Sweeps &S, Region &Primal, const Builder &Where,
                         SavedIn Saves, Pass *Forward)
    : Own{&Primal, S.Innermost, Forward ? Forward : S.Innermost->Forward,
          Saves},
      S(S), Saved(S.B) {
  S.B = Where;
  Own.End = Where.Before;
  Own.Start = &S.B.comment();
  if (Own.Outer) {
    Own.Outer->Open = Own.End->parentOp();
    if (Saves == SavedIn::Arrays)
      Own.Nest = Own.Outer->Nest;
  }
  S.Innermost = &Own;
}

Sweeps::Entered::~Entered() {
  if (Own.Start->Message.empty())
    Own.Start->erase();
  if (Own.Outer)
    Own.Outer->Open = nullptr;
  S.Innermost = Own.Outer;
  S.B = Saved;
}

Sweeps::Sweeps(Plan &P)
    : P(P), Ctx(P.Ctx), Gradient(Ctx.newFunction(P.F.Name, P.F.Where)),
      B(Ctx, Gradient.Body->yield()) {}

Value *Sweeps::newStorage(const Type *Ty, const std::string &Saved) {
  Value *Var =
      B.before(*Prologue).var(Ty, Saved.empty() ? "_saved" : "_saved_" + Saved);
  Var->Def->HoldsSaves = true;
  return Var;
}

/// Local objects last until the reverse sweep, whatever their scope was.
Value *Sweeps::storageOf(Op &Var) {
  Value *&Made = Storage[Var.result()];
  if (!Made)
    Made = B.before(*Prologue).cloneShell(Var, {}).result();
  return Made;
}

bool Sweeps::isInRecursion(const Op &O) {
  return O.parentOp() &&
         (O.parentOp()->is(Opcode::Recursion) || isInRecursion(*O.parentOp()));
}

bool Sweeps::mayPointToFrame(Value *V) const {
  return Pointers->any(Pointers->of(V), [](const Object &Each) {
    return Each.TheKind == Object::Local && isInRecursion(*Each.Root->Def);
  });
}

bool Sweeps::isLeftOut(Op &O, const Pass &In) const {
  if (&O == P.Parallel || (O.IsOmitted && !O.hasUsedResult()))
    return true;
  if (!In.Replayed || In.Replayed == P.Parallel || O.Effects < Effect::Writes ||
      O.is(Opcode::Recurse))
    return false;
  if (O.is(Opcode::Barrier, Opcode::WarpBarrier))
    return !In.Cooperates;
  // A replay changes only its own objects; replayableState() vouches for that.
  if (O.is(Opcode::Call))
    return O.Effects == Effect::Opaque;
  return !O.is(Opcode::Store, Opcode::Update, Opcode::Copy, Opcode::Fill) ||
         !In.Restored.intersects(Pointers->of(O.operand(0)));
}

SmallVector<Value *> Sweeps::forward(Region &R, Pass &Into, Builder At) {
  Into.Regions[&R] = At.Before->Parent;
  At.IsAdjoint = false;
  for (Op &O : llvm::drop_end(R.Ops)) {
    At.Where = O.Where;
    if (O.is(Opcode::Var) && !isInRecursion(O)) {
      Into.Copy.Values[O.result()] = storageOf(O);
    } else if (Value *Other = O.is(Opcode::Add, Opcode::Detach)
                                  ? P.StandIns.lookup(O.result())
                                  : nullptr) {
      Into.Copy.Values[O.result()] =
          O.is(Opcode::Add) ? Into.Copy.map(Other) : Ctx.undefined(Other->Ty);
    } else if (P.Contested.contains(&O)) {
      // Of the threads that store one value, just one learns the old one.
      SmallVector<Value *> Operands = Into.Copy.map(O.operands());
      Into.Copy.Values[P.Overwritten[&O]] =
          At.runtime(RuntimeCall::Exchange, Operands, Operands[1]->Ty).result();
    } else if (!isLeftOut(O, Into) && !forwardRuntime(O, Into, At)) {
      Op &Copy = Into.Copy.cloneShell(O, At);
      // It stays only if its result is needed, which is then refused.
      if (O.IsOmitted)
        Copy.Effects = Effect::Reads;
      for (auto [Old, New] : llvm::zip(O.Regions, Copy.Regions))
        for (Value *V : forward(*Old, Into, At.atEnd(*New)))
          New->yield().addOperand(V);
    }
    if (P.ReverseForwards.contains(&O) && Into.Copy.Ops.contains(&O))
      callReverseForward(O, Into);
  }
  return Into.Copy.map(R.yield().operands());
}

Value *Sweeps::adjointVariable(Value *V) {
  Level &L = levelOf(V);
  if (Value *Known = L.Adjoints.lookup(V))
    return Known;
  Builder At = B.after(*L.Start);
  Value *Var =
      At.var(Ctx.widened(V->Ty), V->Name.empty() ? "" : "_d_" + V->Name);
  At.store(Var, Ctx.constant(Ctx.widened(V->Ty), 0));
  return L.Adjoints[V] = Var;
}

void Sweeps::accumulate(Value *V, Value *Term) {
  if (Term && P.Active.isActive(V))
    B.create(Opcode::Update,
             {adjointVariable(V), B.cast(Term, Ctx.widened(V->Ty))});
}

void Sweeps::reverse(Region &R) {
  for (Op &O : llvm::reverse(llvm::drop_end(R.Ops)))
    if (P.Work.contains(&O)) {
      Innermost->Current = &O;
      B.Where = O.Where;
      reverse(O);
    }
}

void Sweeps::reverse(Op &O) {
  switch (O.Code) {
  case Opcode::If:
    return reverseIf(O);
  case Opcode::Loop:
    return &O == P.Parallel ? sweepEachTrip(O) : reverseLoop(O);
  case Opcode::Recursion:
  case Opcode::Recurse:
    return reverseRecursion(O);
  case Opcode::Load:
  case Opcode::Store:
  case Opcode::Update:
  case Opcode::Atomic:
    if (P.Shadows.contains(&O) && P.Shadows[&O][0])
      reverseAccess(O);
    if (P.Overwritten.contains(&O))
      restore(O);
    return;
  case Opcode::Barrier:
    B.barrier();
    return;
  case Opcode::WarpBarrier:
    B.cloneShell(O, recall(O.operand(0)));
    return;
  case Opcode::Shuffle:
    return reverseShuffle(O);
  case Opcode::Call:
    return reverseCall(O);
  case Opcode::Copy:
  case Opcode::Fill:
    return reverseCopy(O);
  case Opcode::Launch:
    return reverseLaunch(O);
  case Opcode::ShadowOf:
    B.runtime(RuntimeCall::ClearShadow, recall(O.result()));
    return;
  default:
    return reverseArithmetic(O);
  }
}

///   r = if (c) { A; yield a } else { Z; yield z }
///   if (c) { _d_a += _d_r; reverse A } else { _d_z += _d_r; reverse Z }
void Sweeps::reverseIf(Op &If) {
  SmallVector<Value *> Seeds;
  for (Value *V : If.Results)
    Seeds.push_back(P.Active.isActive(V) ? adjointOf(V) : nullptr);
  Op &Backward = B.createIf(recall(If.operand(0)));
  for (auto [Old, New] : llvm::zip(If.Regions, Backward.Regions)) {
    Entered Inside(*this, *Old, B.atEnd(*New), Innermost->Saves);
    for (auto [V, Seed] : llvm::zip(Old->yield().operands(), Seeds))
      accumulate(V, Seed);
    reverse(*Old);
  }
}

/// The reverse of a recursion is one too, from the adjoints of its results to
/// those of its arguments. The tape keeps the levels apart. Each level makes
/// its local objects anew, so pointers to them are passed down again.
void Sweeps::reverseRecursion(Op &O) {
  Op &Primal = O.is(Opcode::Recursion) ? O : *O.Reenters;
  auto Actives = [&](ArrayRef<Value *> Values) {
    SmallVector<unsigned> Indices;
    for (Value *V : Values)
      if (P.Active.isActive(V))
        Indices.push_back(V->Index);
    return Indices;
  };
  SmallVector<unsigned> In = Actives(Primal.Results),
                        Out = Actives(Primal.Args);

  SmallVector<Value *> Seeds;
  for (unsigned I : In)
    Seeds.push_back(adjointOf(O.Results[I]));
  SmallVector<Value *> Repassed;
  for (auto [Arg, V] : llvm::zip(Primal.Args, O.operands()))
    if (mayPointToFrame(Arg)) {
      Repassed.push_back(Arg);
      Seeds.push_back(recall(V));
    }
  Op &Backward = B.create(O.Code, Seeds);
  for (unsigned I : Out)
    Ctx.addResult(Backward, Ctx.widened(Primal.Args[I]->Ty));

  if (O.is(Opcode::Recurse)) {
    Level *L = Innermost;
    while (L->Primal != &Primal.body())
      L = L->Outer;
    Backward.Reenters = L->End->parentOp();
  } else {
    Backward.Target = O.Target;
    Backward.IsPullback = true;
    Region &Body = Ctx.addRegion(Backward);
    Entered Inside(*this, O.body(), B.atEnd(Body), SavedIn::Tape);
    for (unsigned I : In) {
      Value *Seed = Ctx.addArg(Backward, Ctx.widened(O.Results[I]->Ty));
      Seed->Name = "_d_result";
      accumulate(O.body().yield().operand(I), Seed);
    }
    for (Value *Arg : Repassed)
      (Inside.Own.Known[Arg] = Ctx.addArg(Backward, Arg->Ty))->Name = Arg->Name;
    reverse(O.body());
    for (unsigned I : Out)
      Body.yield().addOperand(adjointOf(O.Args[I]));
  }
  for (auto [I, Share] : llvm::zip(Out, Backward.Results))
    accumulate(O.operand(I), Share);
}

/// Adds to \p Work all that contains or re-enters something in it.
static void closeWork(Function &F, llvm::SetVector<Op *> &Work) {
  SmallVector<Op *> Reentries = collect(*F.Body, Opcode::Recurse);
  for (size_t I = 0; I < Work.size(); ++I) {
    if (Op *Parent = Work[I]->parentOp())
      Work.insert(Parent);
    if (Work[I]->is(Opcode::Recursion))
      for (Op *Again : Reentries)
        if (Again->Reenters == Work[I])
          Work.insert(Again);
  }
}

Function &Sweeps::run() {
  // An OpenMP loop's objects are about to be moved out of it, and so shared.
  for (Op *Var : collect(*P.F.Body, Opcode::Var))
    for (Op *Outer = Var->parentOp(); Outer; Outer = Outer->parentOp())
      Outer->IsParallel = false;
  closeWork(P.F, P.Work);
  countTrips();
  Pointers.emplace(P.F);
  Memory.emplace(P.F, *Pointers, P.Request.IsFast);

  Pass Whole;
  for (auto [V, How] : llvm::zip(P.F.Params, P.F.Passings))
    Storage[V] = Whole.Copy.Values[V] = Gradient.addParam(
        {V->Name, V->Ty, P.Request.IsExport ? Passing::Scalar : How});
  // A tangent program is printed as a gradient with nothing requested.
  const bool IsReversed = llvm::is_contained(P.Request.Requested, true);
  if (!IsReversed && P.Request.side() == Side::Host &&
      anyOp(*P.F.Body, [](Op &O) { return O.is(Opcode::Free); }))
    B.runtime(RuntimeCall::ReleaseAtOnce, {});
  Prologue = &B.comment("Forward sweep");
  for (Value *V : forward(*P.F.Body, Whole, B))
    if (!P.Request.IsExport)
      Gradient.Body->yield().addOperand(V);

  B.IsAdjoint = true;
  Entered Inside(*this, *P.F.Body, B, SavedIn::Registers, &Whole);
  if (!P.Parallel && IsReversed)
    Inside.Own.Start->Message = "Reverse sweep";
  // Nobody may restore shared memory that another still reads.
  if (!P.Contested.empty())
    B.barrier();
  for (Value *V : P.F.Body->yield().operands())
    if (P.Active.isActive(V))
      accumulate(
          V, P.Seed ? Storage[P.Seed]
                    : Ctx.constant(Ctx.widened(V->Ty), !P.Request.IsExport));
  reverse(*P.F.Body);

  B.Where = P.F.Where;
  storeLate(*P.F.Body, Whole.Copy, B);
  Sharing ByValue = P.Request.isKernel()             ? Sharing::Grid
                    : P.Request.side() == Side::Host ? Sharing::Nobody
                                                     : Sharing::Unknown;
  if (ByValue == Sharing::Grid &&
      (!P.Request.Allowed.Reductions || P.StaticSharedBytes >= MaxStaticShared))
    ByValue = Sharing::Anyone;
  for (auto [V, Adjoint] : llvm::zip(P.F.Params, P.Adjoints))
    if (Adjoint && P.Active.isActive(V)) {
      // A launcher widens the adjoint of a 16-bit real or an integer.
      bool IsWide =
          P.Request.isKernel() && (V->Ty->isNarrow() || V->Ty->isInt());
      Value *Sum = Storage[Adjoint];
      if (IsWide)
        Sum = B.cast(Sum, Ctx.pointerTo(Ctx.widened(V->Ty)));
      addTo(Sum, adjointOf(V)).SharedWith = ByValue;
    }

  if (!IsReversed)
    Prologue->erase();
  return Gradient;
}

void cuclad::generateSweeps(Plan &P) { P.Result.Gradient = &Sweeps(P).run(); }
