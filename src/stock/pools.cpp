#include "stock/pools.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include <fmt/core.h>

#include "base/assert.hpp"
#include "base/text.hpp"
#include "stock/store.hpp"

namespace hotrow::stock {

void Pools::add(ExpiryHook hook) {
  HOTROW_ASSERT(hooks_.empty() || hooks_.back().source < hook.source);
  hooks_.push_back(std::move(hook));
}

Result<Request> Pools::validate(Request request, std::vector<Line> items) const {
  return stock::validate(std::move(request), std::move(items),
                         [this](const std::string& name) { return line_rules(name); });
}

Result<LineRules> Pools::line_rules(const std::string& name) const {
  if (const auto member = members_.find(name); member != members_.end()) {
    const Binding& binding = **member->second.binding;
    return binding.line_rules();
  }
  if (auto error = check_text("pool", name, limits::name_bytes)) return *error;
  const auto names = std::views::keys(members_);
  const auto meant = nearest(name, std::vector(names.begin(), names.end()));
  return Error(Code::not_found, fmt::format("there is no pool named \"{}\"{}", name,
                                            meant ? fmt::format("; did you mean \"{}\"?", *meant) : ""));
}

void Pools::note_keys(const Request& request) const {
  for (const OrderLine& line : request.lines)
    members_.at(line.pool).hot_keys->note(line.filter ? line.filter->text : line.canonical);
}

std::vector<std::string> Pools::sharing_units_with(const std::string& name) const {
  const auto units_of = [](const Member& member) {
    const auto entry = std::bind_front(sql::entry_of, std::cref((*member.binding)->defined().definition));
    return std::array{(*member.binding)->config.available,
                      entry("table"),
                      entry("key"),
                      entry("remaining"),
                      entry("on_hand"),
                      entry("used")};
  };
  std::vector<std::string> names;
  for (const auto& [other, member] : members_) {
    if (units_of(member) == units_of(members_.at(name))) names.push_back(other);
  }
  return names;
}

std::string_view Pools::keeper_of(const Entry& entry) const {
  const auto retain = [&](const Entry::Part& part) {
    const auto member = members_.find(part.pool);
    return member == members_.end() ? Duration() : (*member->second.binding)->config.retain;
  };
  return std::ranges::max_element(entry.parts, {}, retain)->pool;
}

std::optional<std::string> Pools::wait_statement(const commit::Row& row) const {
  for (const auto& [name, member] : members_) {
    const Binding& binding = **member.binding;
    if (row.table == binding.source) return binding.table().wait_for(row.key);
    if (row.table == reservations_of(name))
      return ReservationStore(binding.table().dialect()).wait_for(row.key, name);
  }
  const auto hook = std::ranges::find(hooks_, row.table, &ExpiryHook::source);
  return hook == hooks_.end() ? std::nullopt : std::optional(hook->wait_statement(row.key));
}

}  // namespace hotrow::stock
