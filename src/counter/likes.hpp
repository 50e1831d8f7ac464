#pragma once

#include "base/current.hpp"
#include "commit/group_commit.hpp"
#include "counter/like_batch.hpp"

namespace hotrow::counter {

// Takes likes to SQL, where each one's mark, id and count commit together. Redis has no part in it.
class Likes {
 public:
  Likes(Context context, const Current<Binding>& binding);

  // From any thread. It is answered after its commit.
  Call<Added> add(Like like);
  // Refuses new likes, and ends once the accepted ones are answered.
  Call<void> close();
  // For the loop only.
  const Batching& batching() { return commits_.batching(); }

 private:
  Call<Added> add_with_retry(Like like, Deadline deadline);
  Call<void> forget_ids();

  const Context context_;
  const Current<Binding>& binding_;
  commit::GroupCommit<Like, Added> commits_;
  Ticker retention_;
};

}  // namespace hotrow::counter
