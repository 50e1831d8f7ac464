#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/combiner.hpp"
#include "base/context.hpp"
#include "base/current.hpp"
#include "counter/buffer.hpp"
#include "counter/transfer.hpp"
#include "sql/admission.hpp"

namespace hotrow::counter {

// Moves counts from Redis to SQL, on a timer and on request: seal, transfer, drop. Any step may be repeated
// or come late, so instances need no leader. Each step has a deadline, and a flush as a whole has none.
class Flusher {
 public:
  Flusher(Context context, const Current<Binding>& binding, Buffers& buffers);

  // From any thread.
  Call<Flushed> flush() { return submit(Cause::request); }
  // The same, and `former` too.
  Call<Flushed> flush_with(Buffer former);
  // Flushes for the last time, for no longer than one deadline.
  Call<void> close();

 private:
  enum class Cause { timer, request };
  struct Request {
    static Weight weight() { return {.rows = 1}; }

    Cause cause;
    Deadline deadline = Deadline::max();
    Promise<Flushed> promise;
  };

  Call<Flushed> submit(Cause cause);
  Call<void> tick();
  Call<void> run(std::vector<Request> requests);
  Call<Flushed> flush_all(Cause cause);
  Call<Flushed> drain_redis();
  Call<Flushed> drain(Buffer& buffer);
  void note_lost_flush(const Buffer& buffer);
  Call<Flushed> follow_id();
  Call<Flushed> retry_deferred(Cause cause);
  Call<Transfer::Outcome> retry_next_page();
  Call<Transfer::Outcome> transfer(std::span<const Entry> entries);
  // Applies the entries, or sets them aside if there is a `refusal`.
  Call<Transfer::Outcome> transact(std::span<const Entry> entries, std::optional<Error> refusal);
  Deadline step_deadline() const { return std::min(context_.deadline(), closing_); }
  sql::Workload workload(sql::WorkKind kind) const { return {kind, binding_->defined().name}; }

  const Context context_;
  const Current<Binding>& binding_;
  Buffers& buffers_;
  Deadline closing_ = Deadline::max();
  Deadline loss_remembered_until_;  // of a flush that Redis has seen and SQL lacks
  std::string shared_id_;           // one that another database is seen to use

  // When the timer retries deferred counts.
  bool has_deferred_ = false;
  Deadline back_off_until_;
  Deadline next_check_;
  std::optional<RowKey> retried_up_to_;  // none between two walks through them

  Combiner<Request> flushes_;
  Ticker timer_;
};

}  // namespace hotrow::counter
