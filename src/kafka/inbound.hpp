// What intake asks of a pool for a message. These rules are pure.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "hotrow/config.hpp"
#include "kafka/identity.hpp"
#include "stock/validate.hpp"

namespace hotrow::kafka {

// One message on its way to a decision: first a reserve, and if that is refused, a request to remember so.
// Between the two, another instance may give the order either decision. Then the second does nothing.
class Inbound {
 public:
  // `pool` has the intake, and gives the order its verdict.
  Inbound(const std::string& pool, const IntakeConfig& intake, const stock::FindPool& find_pool,
          const Received& message);

  Position position() const { return position_; }
  const std::string& id() const { return order_.id; }

  // Whether the order has no id of its own, and must learn who owns its position's id before it is submitted.
  bool needs_claim() const { return id_kind_ == IdKind::unclaimed; }
  const std::string& fingerprint() const { return fingerprint_; }
  // Takes the fingerprint of the message that owns the id, or none if only the pool's entry can tell.
  void set_owner(const std::optional<std::string>& owner);

  // What to submit. Once that succeeds, the order has its decision.
  const stock::Request& request() const { return refusal_ ? *refusal_ : order_; }
  Weight weight() const { return weight_; }

  // Takes the request's error. Returns true if there is a new request, and false if the same one is to be
  // tried again later.
  bool advance(const Error& error);

 private:
  enum class IdKind {
    known,      // the order's own, or one that is known to be this message's
    unclaimed,  // the position's, whose owner is not known yet
    unproven,   // the position's, which the pool has decided for this message or for another
  };

  void read(const IntakeConfig& intake, const stock::FindPool& find_pool,
            std::optional<std::string_view> value);
  void refuse(Error reason);
  void refuse_under_another_id();
  void on_id_reused();
  void use_fingerprint_id();
  std::string describe_refusal() const;

  Position position_;
  IdKind id_kind_ = IdKind::unclaimed;
  std::string fingerprint_;
  Weight weight_;
  stock::Request order_;
  std::optional<Error> unreadable_;
  std::optional<std::string> as_sent_;  // the message, while the pool's entry may have to be compared with it
  std::optional<Error> reason_;
  std::optional<stock::Request> refusal_;
};

}  // namespace hotrow::kafka
