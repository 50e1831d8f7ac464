#pragma once

#include "base/metrics.hpp"
#include "commit/group_commit.hpp"
#include "event/feed.hpp"
#include "workflow/batch.hpp"

namespace hotrow::workflow {

// One workflow at work.
class Service {
 public:
  // The pools outlive it.
  Service(Context context, Binding binding, const stock::Pools& pools);

  // All from any thread.
  Call<Applied> apply(TransitionRequest asked);
  Call<History> history(Key key);
  Call<void> close();

  Current<Binding>& current_binding() { return binding_; }
  event::Feed& feed() { return feed_; }
  const Batching& batching() { return transitions_.batching(); }

  HotKeys hot_keys;

 private:
  Result<Request> validate(TransitionRequest asked) const;

  const Context context_;
  Current<Binding> binding_;
  event::Feed feed_;
  commit::GroupCommit<Request, Applied> transitions_;
};

}  // namespace hotrow::workflow
