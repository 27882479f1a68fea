//===- Shadows.cpp - A shadow for each pointer that needs one -------------===//
//
// The shadow of a pointer is computed as the pointer was, from the shadows of
// its sources; shadow memory holds the shadows of the pointers in the primal's.
//
// An object without such a shadow stands for its own. Where the two addresses
// turn out equal, the run time finds the shadow by address: that of the
// allocation for a device's memory, and of the page for the host's. A kernel
// cannot ask, and takes such memory for a constant.
//
//===----------------------------------------------------------------------===//

#include "AD/Reverse/Plan.h"
#include "AD/Reverse/StoredPointers.h"
#include "AD/Reverse/Widening.h"
#include "IR/Errors.h"
#include "IR/Rule.h"
#include "IR/Runtime.h"

#include "llvm/Support/MathExtras.h"

#include <set>

using namespace cuclad;

/// Larger shadows of local or static objects go on the heap.
static constexpr uint64_t MaxStackShadow = 64 << 10;

namespace {

class Shadower {
public:
  explicit Shadower(Plan &P) : P(P), Ctx(P.Ctx), Objects(P.Pointers.Objects) {}
  void run();

private:
  bool canHaveShadow(const Object &O) const;
  void findAddressed();
  void findShadowed();
  void addParameters();
  void serve(Op &O);
  bool mayLackShadow(const ObjectSet &Accessed) const;
  void planRule(Op &Call) {
    if (!P.ReverseForwards.contains(&Call))
      planReverseForward(P, Call, [&](Value *V) { return shadow(V); });
  }
  void saveReferents(Op &Call);
  void requireShadows(Op &O, const ObjectSet &Needed);
  void requireOrLookUp(Op &O, unsigned Operand);
  ObjectSet lostBy(const Op &O) const;
  void storePointer(Op &Store);
  void copyPointers(Op &Copy, const Type *Element);
  bool storesUnseen(Op &Call) const;
  bool isWide(Value *V) const {
    return P.Pointers.of(V).intersects(Widened.Objects);
  }
  const Type *shadowType(Value *V) const {
    return Ctx.pointerTo(isWide(V) ? wideShadowType(Ctx, V->Ty->Element)
                                   : V->Ty->Element,
                         false, V->Ty->PointsToVolatile);
  }
  Value *shadow(Value *V);
  Value *wideAdjoint(Op &Access);
  Value *derive(Value *V);
  Value *carried(Value *V);
  Value *zeroed(Builder B, const Type *Ty, uint64_t Alignment);
  Value *ofSymbol(const Symbol *Sym, bool IsWide, Location Where);
  Builder atEntry() const { return Builder(Ctx, *Entry); }

  Plan &P;
  Context &Ctx;
  const std::deque<Object> &Objects;
  /// The host can look up the shadows of the second kind. Only what CUDA has
  /// allocated here can be of both.
  ObjectSet Shadowed, Addressed;
  /// See StoredPointers.h.
  ObjectSet Paired;
  Widening Widened;
  ValueMap Known;
  DenseMap<const Symbol *, Value *> Symbols;
  Op *Entry = nullptr;
};

} // namespace

static bool hasReverseForward(Op &O) {
  return O.is(Opcode::Call) && O.Target->Custom &&
         O.Target->Custom->hasReverseForward();
}

/// For the run time, which will not write there.
static Value *asBytes(Builder &B, Value *Pointer) {
  return B.cast(Pointer, B.Ctx->pointerTo(B.Ctx->Void, /*Const=*/true));
}

bool Shadower::canHaveShadow(const Object &O) const {
  if (O.TheKind == Object::Static && !O.isShared())
    return O.Sym->Where == Space::Host && P.Request.side() == Side::Host &&
           !O.Sym->Ty->holdsPointers();
  return O.isShared() ? P.Request.isKernel()
                      : O.isOwn() || P.Active.isRequested(O);
}

void Shadower::findAddressed() {
  // Another file's pullback has a run time of its own.
  if (P.Request.side() != Side::Host || P.Request.IsExport)
    return;
  Addressed = findPublished(P.F, P.Pointers, P.Request.Requested);
  const Merging &Merged = P.Active.Merged;
  bool HasOtherNames =
      !P.Active.active(Merged.ForHost - Merged.Variables).empty();
  ObjectSet Accessed;
  for (Op *O : P.Work)
    if (O->Regions.empty())
      for (Value *V : O->operands())
        if (P.Pointers.any(P.Pointers.of(V), [](const Object &Each) {
              return Each.IsFromInteger;
            }))
          Accessed |= P.Pointers.of(V);
  for (auto [I, Each] : llvm::enumerate(Objects)) {
    // A recursive function's variables share their addresses.
    bool IsBehindInteger =
        Accessed.test(I) &&
        (Each.TheKind == Object::Heap ||
         (Each.TheKind == Object::Local && !isInLoop(*Each.Root->Def)));
    if (IsBehindInteger ||
        (hasLastingAddress(Each) && !P.Active.isRequested(Each) &&
         (!canHaveShadow(Each) || Accessed.test(I) ||
          (HasOtherNames && Merged.ForHost.test(I)))))
      Addressed.set(I);
  }
}

void Shadower::findShadowed() {
  ObjectSet All;
  for (unsigned I = 0; I < Objects.size(); ++I)
    All.set(I);
  ObjectSet Active = P.Active.active(All);
  for (auto [I, Each] : llvm::enumerate(Objects))
    if (canHaveShadow(Each) && (!Addressed.test(I) || Each.mayBeOnDevice()) &&
        (Active.test(I) ||
         P.Pointers.closure(Each.Contents).intersects(Active)))
      Shadowed.set(I);
  for (Op *Call : collect(*P.F.Body, hasReverseForward))
    for (Value *V : Call->Results)
      Shadowed |= P.Pointers.objectsAt(*Call, {Place::New}) & P.Pointers.of(V);
}

void Shadower::addParameters() {
  SmallVector<Value *> Own(P.F.Params.begin(), P.F.Params.end());
  for (Value *V : P.F.Body->yield().operands())
    if (P.Request.IsExport && V->Ty->isReal())
      P.Seed = P.F.addParam({"_d_result", V->Ty});
  for (Value *Param : Own) {
    Value *Adjoint = nullptr;
    if (P.Request.Requested[Param->Index])
      Adjoint =
          P.F.addParam({"_d_" + Param->Name, adjointType(Ctx, Param->Ty)});
    P.Adjoints.push_back(Adjoint);
  }
  if (P.Request.isKernel())
    P.KernelContext = P.F.addParam({"_context", Ctx.KernelContext});
}

Value *Shadower::zeroed(Builder B, const Type *Ty, uint64_t Alignment) {
  if (Ty->Size <= MaxStackShadow || P.Request.side() == Side::Device) {
    Value *Var = B.var(Ty);
    Var->Def->IsZeroed = true;
    Var->Def->Alignment = Alignment;
    P.ShadowObjects.insert(Var);
    return Var;
  }
  Value *Memory =
      atEntry()
          .memoryCall(MemoryCall::Scratch, Ctx.constant(Ctx.Size, Ty->Size),
                      Ctx.pointerTo(Ctx.Void))
          .result();
  return atEntry().cast(Memory, Ctx.pointerTo(Ty));
}

Value *Shadower::ofSymbol(const Symbol *Sym, bool IsWide, Location Where) {
  if (Value *Made = Symbols.lookup(Sym))
    return Made;
  Builder B = atEntry();
  B.Where = Where;
  StringRef Bare = StringRef(Sym->Name).rsplit("::").second;
  std::string Name =
      "_d_" + (Bare.empty() ? StringRef(Sym->Name).ltrim('_') : Bare).str();
  if (!Sym->isShared()) {
    Value *Var = Symbols[Sym] = zeroed(B, Sym->Ty, Sym->Alignment);
    Var->Name = Name.substr(0, Name.find('<'));
    return Var;
  }

  auto FromContext = [&](RuntimeCall Call, const Type *Ty) {
    return B.runtime(Call, P.KernelContext, Ty).result();
  };
  const Type *Ty = IsWide ? wideShadowType(Ctx, Sym->Ty) : Sym->Ty;
  const Type *Bytes = Ctx.pointerTo(Ctx.Char);
  Value *Address = nullptr, *Size = Ctx.constant(Ctx.Size, Ty->Size);
  KernelNeeds &Needs = P.Result.Needs;
  if (Sym->Where == Space::DynamicShared) {
    Needs.DynamicShadows = std::max(Needs.DynamicShadows, IsWide ? 2U : 1U);
    Address = FromContext(RuntimeCall::DynamicSharedShadow, Bytes);
    Size = FromContext(RuntimeCall::DynamicSharedBytes, Ctx.Size);
  } else if (P.StaticSharedBytes + Ty->Size <= MaxStaticShared) {
    P.StaticSharedBytes += llvm::alignTo(Ty->Size, 16);
    Symbol Twin = *Sym;
    Twin.Name = Name;
    Twin.Ty = Ty;
    Address = B.global(Ctx.newSymbol(std::move(Twin)));
  } else {
    Address = B.offset(FromContext(RuntimeCall::ExtraShared, Bytes),
                       Ctx.constant(Ctx.Size, Needs.ExtraSharedBytes));
    Needs.ExtraSharedBytes += llvm::alignTo(Ty->Size, 16);
  }
  Address->Name = Name;
  B.runtime(RuntimeCall::ZeroShared, {Address, Size});
  return Symbols[Sym] = B.cast(Address, Ctx.pointerTo(Ty));
}

/// A pointer that a region receives or yields gets a twin beside it.
Value *Shadower::carried(Value *V) {
  Op &O = V->Def->is(Opcode::Recurse) ? *V->Def->Reenters : *V->Def;
  const Type *Ty = shadowType(V);
  unsigned I = V->Index;
  Value *Unset = Ctx.undefined(Ty);
  // Each twin is known before its sources are asked for, which ends cycles.
  SmallVector<std::tuple<Op *, unsigned>> Feeds;
  auto Feed = [&](Op &User) {
    Feeds.emplace_back(&User, User.operands().size());
    User.addOperand(Unset);
  };
  auto Twin = [&](Value *Of, Value *New) {
    New->Name = Of->Name.empty() ? "" : "_d_" + Of->Name;
    Known[Of] = New;
  };
  SmallVector<Op *> Reentries;
  if (O.is(Opcode::Recursion))
    Reentries =
        collect(O.body(), [&](Op &Each) { return Each.Reenters == &O; });

  if (O.is(Opcode::Loop) || V->TheKind == Value::Arg) {
    Twin(O.Args[I], Ctx.addArg(O, Ty));
    Feed(O);
    for (Op *Again : Reentries)
      Feed(*Again);
  }
  if (O.is(Opcode::Loop) || V->producer()) {
    Twin(O.Results[I], Ctx.addResult(O, Ty));
    for (Op *Again : Reentries)
      Twin(Again->Results[I], Ctx.addResult(*Again, Ty));
    if (O.is(Opcode::If))
      Feed(O.Regions[0]->yield());
    Feed(O.body().yield());
  }
  for (auto [User, Slot] : Feeds)
    User->setOperand(Slot,
                     Builder(Ctx, *User).cast(shadow(User->operand(I)), Ty));
  return Known[V];
}

Value *Shadower::derive(Value *V) {
  if (V->TheKind == Value::Param)
    return P.Adjoints[V->Index];
  Op &O = *V->Def;
  if (!O.Regions.empty() || O.is(Opcode::Recurse))
    return carried(V);
  Value *Base =
      O.isAddressStep() || O.is(Opcode::Load) ? shadow(O.operand(0)) : nullptr;
  Builder B = Builder(Ctx, O).after(O);
  switch (O.Code) {
  case Opcode::Var:
    return zeroed(B, shadowType(V)->Element, O.Alignment);
  case Opcode::Global:
    return ofSymbol(O.Sym, isWide(V), O.Where);
  case Opcode::Alloc:
    return B.create(Opcode::ShadowOf, V, V->Ty).result();
  case Opcode::Offset:
    return B.offset(Base, O.operand(1));
  case Opcode::Member:
    return isWide(V)
               ? wideMember(B, Base,
                            O.operand(0)->Ty->Element->Fields[O.FieldIndex])
               : B.member(Base, O.FieldIndex);
  case Opcode::Decay:
    return B.decay(Base);
  case Opcode::Load:
    if (!P.Pointers.of(V).intersects(Paired) ||
        Shadowed.contains(P.Pointers.of(O.operand(0))))
      return B.load(Base);
    return B
        .runtime(RuntimeCall::PartnerOf, asBytes(B, B.load(Base)),
                 Ctx.pointerTo(Ctx.Void))
        .result();
  case Opcode::Select:
    return B.select(O.operand(0), B.cast(shadow(O.operand(1)), shadowType(V)),
                    B.cast(shadow(O.operand(2)), shadowType(V)));
  default:
    if (Base)
      return Base;
  }
  if (hasReverseForward(O)) {
    planRule(O);
    return O.Results[1];
  }
  if (Addressed.contains(P.Pointers.of(V) & Shadowed))
    return V;
  P.refuse(O.Where, ErrorId::UnknownPointer,
           O.is(Opcode::Call)
               ? "cannot follow the pointer that '" + O.Target->Name +
                     "' returns"
               : "cannot follow a pointer that was made from an integer",
           "derive pointers to differentiated data by pointer arithmetic, in "
           "code that is "
           "visible here");
  return V;
}

Value *Shadower::shadow(Value *V) {
  if (Value *Made = Known.lookup(V))
    return Made;
  bool HasShadow = P.Pointers.of(V).intersects(Shadowed);
  Value *Raw = HasShadow ? derive(V) : V;
  Builder B = atEntry();
  // A widened shadow moves twice as far as its pointer, so they cannot be
  // compared.
  if (!HasShadow && isWide(V))
    Raw =
        B.runtime(RuntimeCall::NoShadow, {}, Ctx.pointerTo(Ctx.Char)).result();
  if (Raw->producer())
    B = B.after(*Raw->Def);
  else if (Raw->Def)
    B = B.atStart(Raw->Def->body());
  Value *Made = B.cast(Raw, shadowType(V));
  if (HasShadow && Made->Name.empty() && !V->Name.empty())
    Made->Name = "_d_" + V->Name;
  return Known[V] = Made;
}

/// Where \p Access to a widened object has its adjoint; if nowhere, its own
/// address.
Value *Shadower::wideAdjoint(Op &Access) {
  Value *Address = Access.operand(0), *Shadow = shadow(Address);
  const ObjectSet &Accessed = P.Pointers.of(Address);
  const Type *Ty = Ctx.pointerTo(Ctx.widened(Address->Ty->Element), false,
                                 Address->Ty->PointsToVolatile);
  Builder B(Ctx, Access);
  Value *Adjoint = Shadow;
  if (!Address->Ty->Element->isNarrow() && Accessed.intersects(Widened.Copied))
    Adjoint = B.offset(
        B.cast(Shadow, Ctx.pointerTo(Ctx.Char, false, Ty->PointsToVolatile)),
        B.runtime(RuntimeCall::BytesToAdjoint, {P.KernelContext, Shadow},
                  Ctx.Long)
            .result());
  Adjoint = B.cast(Adjoint, Ty);
  if (Shadowed.contains(Accessed))
    return Adjoint;
  return B.select(B.runtime(RuntimeCall::IsShadow, Shadow, Ctx.Bool).result(),
                  Adjoint, B.cast(Address, Ty));
}

/// Refuses \p O if a derivative would be lost in one of \p Needed.
void Shadower::requireShadows(Op &O, const ObjectSet &Needed) {
  for (unsigned I : P.Active.active(Needed, &O)) {
    const Object &Lacking = Objects[I];
    if (Shadowed.test(I))
      continue;
    std::string Name = Lacking.name(), Advice;
    if (Lacking.Root && !Lacking.isOwn())
      Advice =
          "add '" + Name + "' to the parameters that clad::gradient is given";
    else if (Lacking.Sym)
      Advice = "pass that memory as an argument, and request it";
    else
      Advice = "allocate that memory in code that is visible here";
    return P.refuse(
        O.Where, ErrorId::MissingAdjoint,
        "a derivative flows through " +
            (Name.empty() ? "memory from elsewhere" : "'" + Name + "'") +
            ", which has no adjoint",
        Advice);
  }
}

void Shadower::requireOrLookUp(Op &O, unsigned Operand) {
  const ObjectSet &Accessed = P.Pointers.of(O.operand(Operand));
  requireShadows(O, Accessed - Addressed);
  if (Shadowed.contains(Accessed) ||
      P.Active.active(Accessed & Addressed, &O).empty())
    return;
  P.ByAddress.insert({&O, Operand});
  if (Builder B(Ctx, O); O.is(Opcode::Copy, Opcode::Fill))
    B.runtime(RuntimeCall::JoinShadow,
              {asBytes(B, O.operand(Operand)), bytesSpanned(B, O, Operand)});
}

/// The objects whose shadows could not be found from a pointer that \p O
/// stores.
ObjectSet Shadower::lostBy(const Op &O) const {
  ObjectSet Lost;
  if (O.is(Opcode::Store) && !Shadowed.contains(P.Pointers.of(O.operand(0))))
    for (unsigned I : P.Pointers.of(O.operand(1)) & Shadowed)
      if (Objects[I].TheKind != Object::Heap || !Objects[I].mayBeOnDevice())
        Lost.set(I);
  return Lost;
}

void Shadower::storePointer(Op &Store) {
  Value *Address = Store.operand(0), *Pointer = Store.operand(1);
  const ObjectSet &Holders = P.Pointers.of(Address);
  ObjectSet Stored = P.Pointers.of(Pointer) & Shadowed;
  bool OutlivesShadow =
      P.Pointers.any(Stored, [](const Object &O) { return O.isOwn(); }) &&
      P.Pointers.any(Holders & Shadowed,
                     [](const Object &O) { return !O.isOwn(); });
  ObjectSet Lost = lostBy(Store);
  if (OutlivesShadow || (!Lost.empty() && !canPair(P, Store, Lost)))
    return P.refuse(
        Store.Where, ErrorId::EscapingPointer,
        "cannot differentiate a store of a pointer to differentiated data in "
        "memory "
        "that outlives the call",
        "keep the pointer in a local variable, or allocate before the call");
  if (!Lost.empty()) {
    guardPlace(P, Store, Lost);
    Value *Twin = shadow(Pointer);
    Builder B(Ctx, Store);
    B.runtime(RuntimeCall::Pair, {asBytes(B, Pointer), asBytes(B, Twin)});
  }
  if (!Holders.intersects(Shadowed))
    return;
  Value *To = shadow(Address), *Twin = shadow(Pointer);
  Builder B = Builder(Ctx, Store).after(Store);
  if (!Shadowed.contains(Holders))
    B = B.atEnd(*B.createIf(B.binary(Opcode::Ne, To, B.cast(Address, To->Ty)))
                     .Regions[0]);
  B.store(To, Twin);
}

/// The run time must know a pointer's adjoint when it finds it in a table.
void Shadower::copyPointers(Op &Copy, const Type *Element) {
  Value *Source = Copy.operand(Copy.SourceIndex);
  if (isDeviceEnd(Copy, Copy.SourceIndex) ||
      !P.Pointers.of(Source).intersects(Shadowed))
    return;

  Value *Twin = shadow(Source);
  Builder B(Ctx, Copy);
  B.runtime(RuntimeCall::PairPointers,
            {asBytes(B, Source), asBytes(B, Twin), Copy.operand(2)})
      .ElementType = Element;
}

/// Whether \p Call leaves pointers whose shadows would be looked for.
bool Shadower::storesUnseen(Op &Call) const {
  bool Found = false;
  P.Pointers.forEachStore(
      Call, [&](const ObjectSet &Holders, Slot In, const ObjectSet &) {
        Found |= In == Slot::Reals
                     ? Holders.intersects(Shadowed)
                     : In == Slot::Others &&
                           P.Active.hidesActivePointers(Holders & Shadowed);
      });
  return Found;
}

bool Shadower::mayLackShadow(const ObjectSet &Accessed) const {
  return !Shadowed.contains(Accessed) ||
         (P.Request.IsExport && P.Pointers.any(Accessed, [&](const Object &O) {
           return O.TheKind == Object::Indirect ||
                  (O.TheKind == Object::Argument &&
                   P.F.Passings[O.Root->Index] == Passing::Scalar);
         }));
}

void Shadower::saveReferents(Op &Call) {
  Builder B(Ctx, Call);
  for (auto [I, Param] : llvm::enumerate(Call.Target->Parameters)) {
    Value *Object = Call.operand(I);
    if (!isReferent(Param)) {
      // The host's run time saves buffers.
      Object = baseOf(Object);
      if (P.Request.side() == Side::Host || !Object->from(Opcode::Var) ||
          Object->Ty->Element->holdsPointers() || !isSmall(Object->Ty->Element))
        continue;
    }
    SmallVector<Value *> Views = {Object};
    if (P.Work.contains(&Call) && P.Shadows[&Call][I] && isReferent(Param))
      Views.push_back(P.Shadows[&Call][I]);
    Plan::Referent &Saved = P.Referents[{&Call, I}];
    Saved.Object = Object;
    B.forEachScalar(Views, [&, How = Param.How](ArrayRef<Value *> At) {
      Value *Old = Saved.Scalars.emplace_back(B.load(At[0]));
      bool IsBuffer = Old->Ty->isPointer() && Old->Ty->reachesReals();
      Saved.Shadows.push_back(IsBuffer && At.size() > 1 ? B.load(At[1])
                                                        : nullptr);
      // The analyses have counted on this.
      if (Builder After = B.after(Call); Old->Ty->isPointer() &&
                                         !At[0]->Ty->PointsToConst &&
                                         How != Passing::Copy)
        After.runtime(RuntimeCall::RequireUnmoved, {Old, After.load(At[0])})
            .Message = Call.Target->Name;
    });
  }
}

void Shadower::serve(Op &O) {
  SmallVector<Value *> Found(O.operands().size());
  auto Give = [&](unsigned I) {
    Value *V = O.operand(I);
    if (V->Ty->isPointer() &&
        !P.Active.active(P.Pointers.closure(P.Pointers.of(V)), &O).empty())
      Found[I] = shadow(V);
  };
  switch (O.Code) {
  case Opcode::Load:
  case Opcode::Store:
  case Opcode::Update:
  case Opcode::Atomic:
    requireOrLookUp(O, 0);
    if (mayLackShadow(P.Pointers.of(O.operand(0))))
      P.MayLackShadow.insert(&O);
    Found[0] = isWide(O.operand(0)) ? wideAdjoint(O) : shadow(O.operand(0));
    break;
  case Opcode::Copy:
  case Opcode::Fill:
    for (unsigned I : std::set{0U, O.SourceIndex}) {
      // Only the run time can tell whether it is given device memory.
      if (!isDeviceEnd(O, I))
        requireOrLookUp(O, I);
      Give(I);
    }
    break;
  case Opcode::Launch:
    for (unsigned I = LaunchArguments; I < Found.size(); ++I)
      if (mayReachReals(O.operand(I)) ||
          (O.operand(I)->Ty->isPointer() &&
           (O.operand(I)->Ty->Element->isRaw() ||
            !P.Active.active(P.Pointers.of(O.operand(I)), &O, AsIntegers)
                 .empty())))
        Give(I);
    break;
  case Opcode::Call:
    for (unsigned I = 0; I < Found.size(); ++I) {
      ObjectSet Reached = P.Pointers.closure(P.Pointers.of(O.operand(I)));
      if (!Reached.empty() && mayLackShadow(Reached))
        P.MayLackShadow.insert(&O);
      // As for a launch, the run time gives device memory a shadow.
      for (unsigned Each : P.Active.active(Reached, &O))
        if (P.Request.side() == Side::Host && O.Target->Custom->MaySeeDevice &&
            !Shadowed.test(Each) && !isReferent(O.Target->Parameters[I]) &&
            mayBeOnDevice(Objects[Each])) {
          Reached.reset(Each);
          P.Workspaces.insert({&O, I});
        }
      if (mayReachReals(O.operand(I)) ||
          O.Target->Parameters[I].How != Passing::Scalar)
        requireShadows(O, Reached);
      Give(I);
    }
    break;
  default:
    return;
  }
  P.Shadows[&O] = std::move(Found);
}

void Shadower::run() {
  findAddressed();
  findShadowed();
  addParameters();
  Widened = planWidening(P, Shadowed);
  Op *First = &P.F.Body->Ops.front();
  // A marker, as shadows are also put between the first operations.
  Entry = &Builder(Ctx, *First).barrier();
  SmallVector<Op *> Original = collect(*P.F.Body, [](Op &) { return true; });
  for (Op *O : Original)
    Paired |= lostBy(*O);
  for (Op *O : Original) {
    if (O->is(Opcode::Store) && O->operand(1)->Ty->isPointer() &&
        (O->operand(1)->Ty->reachesReals() ||
         P.Active.hidesActivePointers(P.Pointers.of(O->operand(0)))))
      storePointer(*O);
    if (const Type *Element = P.FilledTables.lookup(O))
      copyPointers(*O, Element);
    if (P.Work.contains(O))
      serve(*O);
    if (P.Work.contains(O) && hasReverseForward(*O))
      planRule(*O);
    if (O->is(Opcode::Call) && O->Target->Custom)
      saveReferents(*O);
    if (O->is(Opcode::Call) && storesUnseen(*O))
      P.refuse(O->Where, ErrorId::NoDefinition,
               "cannot follow the pointers that '" + O->Target->Name +
                   "' may store",
               "make its definition visible here");
  }
  // The marker is the barrier after the zeroing of shared memory.
  if (!P.Request.isKernel() || Symbols.empty())
    Entry->erase();
}

void cuclad::addShadows(Plan &P) { Shadower(P).run(); }
