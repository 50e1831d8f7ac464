#include "stock/admission.hpp"

#include <string_view>

#include <fmt/core.h>

#include "room/ticket.hpp"

namespace hotrow::stock {
namespace {

// Checks a request's ticket for one pool after another, and verifies its signature only once.
class TicketCheck {
 public:
  TicketCheck(BatchState& batch, const Request& request, const std::optional<std::string>& user)
      : batch_(batch), ticket_(request.ticket), user_(user) {}

  std::optional<Error> for_pool(const std::string& pool) {
    const std::string_view room = batch_.pool(pool).room;
    if (room.empty() || room == last_room_) return std::nullopt;
    last_room_ = room;
    if (!ticket_ || !user_) {
      return Error(
          Code::not_admitted,
          fmt::format("the pool {} needs a user, and that user's ticket from the room {}", pool, room));
    }
    return batch_.signer->check(ticket_->text, room, *user_, ticket_->shown_at);
  }

 private:
  BatchState& batch_;
  const std::optional<Ticket>& ticket_;
  const std::optional<std::string>& user_;
  std::string_view last_room_;
};

}  // namespace

std::optional<Error> check_admitted(BatchState& batch, const Request& order) {
  if (!batch.signer || order.kind != Request::Kind::reserve) return std::nullopt;
  TicketCheck check(batch, order, order.user);
  for (const OrderLine& line : order.lines) {
    if (auto refusal = check.for_pool(line.pool)) return refusal;
  }
  return std::nullopt;
}

std::optional<Error> check_admitted(BatchState& batch, const Request& amendment, const Entry& entry) {
  if (!batch.signer) return std::nullopt;
  TicketCheck check(batch, amendment, entry.user);
  for (const OrderLine& line : amendment.lines) {
    if (auto refusal = line.filter ? check.for_pool(line.pool) : std::nullopt) return refusal;
  }
  return std::nullopt;
}

std::optional<Error> check_admitted(BatchState& batch, const Request& amendment, const Entry& entry,
                                    std::span<const Move> moves) {
  if (!batch.signer) return std::nullopt;
  TicketCheck check(batch, amendment, entry.user);
  for (const Move& move : moves) {
    if (auto refusal = move.takes() ? check.for_pool(entry.items[move.place].pool) : std::nullopt)
      return refusal;
  }
  return std::nullopt;
}

}  // namespace hotrow::stock
