#include "pg/transaction.h"

#include "pg/encoding.h"

extern "C" {
#include "access/xact.h"
#include "commands/trigger.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"
}

namespace kafka_stream::pg {

void in_transaction(const std::function<void()>& work) {
  MemoryContext caller_context = CurrentMemoryContext;
  try {
    call([] {
      SetCurrentStatementStartTimestamp();
      StartTransactionCommand();
      PushActiveSnapshot(GetTransactionSnapshot());
    });
    work();
    call([] {
      PopActiveSnapshot();
      CommitTransactionCommand();
    });
  } catch (...) {
    call([] {
      HOLD_INTERRUPTS();
      AbortOutOfAnyTransaction();
      RESUME_INTERRUPTS();
    });
    MemoryContextSwitchTo(caller_context);
    throw;
  }
  MemoryContextSwitchTo(caller_context);
}

void in_subtransaction(const std::function<void()>& work) {
  MemoryContext caller_context = CurrentMemoryContext;
  ResourceOwner caller_owner = CurrentResourceOwner;
  const auto return_to_caller = [&] {
    MemoryContextSwitchTo(caller_context);
    CurrentResourceOwner = caller_owner;
  };
  call([] { BeginInternalSubTransaction(nullptr); });
  MemoryContextSwitchTo(caller_context);
  try {
    work();
    call(ReleaseCurrentSubTransaction);
  } catch (...) {
    call(RollbackAndReleaseCurrentSubTransaction);
    return_to_caller();
    throw;
  }
  return_to_caller();
}

void in_memory_context(const std::function<void()>& work) {
  MemoryContext caller_context = CurrentMemoryContext;
  MemoryContext context =
      call([&] { return AllocSetContextCreate(caller_context, "kafka_stream", ALLOCSET_DEFAULT_SIZES); });
  MemoryContextSwitchTo(context);
  work();
  MemoryContextSwitchTo(caller_context);
  call([&] { MemoryContextDelete(context); });
}

void set_constraints_deferred(bool deferred) {
  call([&] {
    ConstraintsSetStmt statement{T_ConstraintsSetStmt, NIL, deferred};
    AfterTriggerSetState(&statement);
  });
}

void with_settings(const std::vector<std::pair<const char*, std::string>>& settings,
                   const std::function<void()>& work) {
  const int level = NewGUCNestLevel();
  for (const auto& setting : settings) {
    const std::string value = to_server(setting.second);
    call([&] {
      set_config_option(setting.first, value.c_str(), PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
                        false);
    });
  }
  work();
  call([&] { AtEOXact_GUC(false, level); });
}

void as_role(Oid role, const std::function<void()>& work) {
  Oid caller = InvalidOid;
  int caller_flags = 0;
  GetUserIdAndSecContext(&caller, &caller_flags);
  SetUserIdAndSecContext(role, caller_flags | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);
  try {
    work();
  } catch (...) {
    SetUserIdAndSecContext(caller, caller_flags);
    throw;
  }
  SetUserIdAndSecContext(caller, caller_flags);
}

}  // namespace kafka_stream::pg
