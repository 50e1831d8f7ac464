#pragma once

#include <memory>
#include <string>

#include "hotrow/transaction.hpp"
#include "lock/service.hpp"

namespace hotrow::lock {

// Lock, BEGIN, raise the name's token in SQL, body, COMMIT, unlock. The body runs as long work of the
// database, and the call is `unavailable` if it gets no connection within one deadline of the grant.
// Cancelling it ends only the wait for the lock. From any thread.
Call<void> with_lock(const std::shared_ptr<Service>& locks, Context context, std::string name,
                     LockOptions options, detail::AnyBody body);

}  // namespace hotrow::lock
