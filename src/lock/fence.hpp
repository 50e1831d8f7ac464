#pragma once

#include <memory>
#include <string>

#include "hotrow/transaction.hpp"
#include "lock/service.hpp"

namespace hotrow::lock {

// Lock, BEGIN, raise the name's token in SQL, body, COMMIT, unlock. `context.database` runs the body.
// Cancelling it ends only the wait for the lock.
Call<void> with_lock(const std::shared_ptr<Service>& locks, Context context, std::string name,
                     LockOptions options, detail::AnyBody body);

}  // namespace hotrow::lock
