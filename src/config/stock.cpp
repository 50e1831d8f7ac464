#include "config/rules.hpp"
#include "config/sections.hpp"

namespace hotrow::config {

namespace {

std::variant<std::int64_t, std::string> number_or_column(const Entry& entry) {
  if (entry.value.is_int64()) return entry.value.get_int64();
  if (!entry.value.is_string()) entry.expect("an integer or a column", "1 or \"max_per_user\"");
  return entry.text();
}

void validate_shape(const Setting& setting, const StockConfig& pool) {
  const bool holds = !pool.on_hand.empty() || !pool.held.empty();
  const bool counts_up = !pool.used.empty() || !pool.capacity.empty();
  const int shapes = int{!pool.remaining.empty()} + int{holds} + int{counts_up};
  if (shapes > 1 || (shapes == 0 && !pool.status && pool.available.empty())) {
    setting.refuse(shapes == 0 ? "it names no stock column" : "it mixes shapes of stock",
                   "set either remaining, or on_hand with held, or used with capacity, or status alone, or "
                   "available with write");
  }
  if (shapes == 0 && !pool.status && pool.write.empty()) {
    (setting / "available")
        .refuse("nothing would lower it", "add write, with the statements that take and return units");
  }
  if (holds) {
    require_set(setting / "on_hand", pool.on_hand, "the column of units on hand, which held needs");
    require_set(setting / "held", pool.held, "the column of units on hold, which on_hand needs");
    require_distinct(setting, {pool.on_hand, pool.held});
  } else if (counts_up) {
    require_set(setting / "used", pool.used, "the column of units given out, which capacity needs");
    require_set(setting / "capacity", pool.capacity, "the column of units in all, which used needs");
    require_distinct(setting, {pool.used, pool.capacity});
  }
}

void validate_per_user(const Setting& setting, const std::variant<std::int64_t, std::string>& limit) {
  if (const auto* column = std::get_if<std::string>(&limit)) {
    require_set(setting, *column, "a number or a column");
  } else if (std::get<std::int64_t>(limit) < 1) {
    setting.refuse("it lets nobody reserve", "use 1 or more, or remove it");
  }
}

void validate_status(const Setting& setting, const StockConfig& pool) {
  const StockConfig::Status& status = *pool.status;
  if (status.held && !pool.has_single_units())
    (setting / "held")
        .refuse("it is only for a pool in which each row is one unit",
                "remove it, or remove the pool's count");
  if (status.held == status.available)
    (setting / "held").refuse("it is the same as available", "give the value of a unit that is on hold");
  require_set(setting / "column", status.column, "the column that holds the status");
  if (status.available == status.sold_out) {
    setting.refuse("available and sold_out are the same", "give them the column's two values");
  }
}

void validate_record(const Setting& setting, const StockConfig::Record& record) {
  require_set(setting / "table", record.table, "the table that gets a row for each confirmed line");
  if (record.values.empty()) {
    (setting / "values")
        .refuse("it is not set", R"(write it like { coupon_id = ":key", user_id = ":user" })");
  }
}

void validate_room_of(const Config& config, const Setting& setting, const StockConfig& pool) {
  require_known(setting, pool.room, config.rooms, "room");
  if (pool.intake) setting.refuse("intake is set too, and its orders have no tickets", "keep one of them");
}

}  // namespace

void read(Section& section, StockConfig::Status& status) {
  section.field("column", status.column);
  if (const auto entry = section.require("available")) read(*entry, status.available);
  if (const auto entry = section.require("sold_out")) read(*entry, status.sold_out);
  section.field("held", status.held);
}

void read(Section& section, StockConfig::Any& any) {
  section.field("by", any.by);
  section.field("order", any.order);
}

void read(Section& section, StockConfig::Record& record) {
  section.field("table", record.table);
  section.field("values", record.values);
  if (const auto entry = section.find("on_release")) {
    record.keep_on_release = entry->one_of({"delete", "keep"}) == "keep";
  }
}

void read(Section& section, StockConfig& pool) {
  read_source(section, pool);
  section.field("remaining", pool.remaining);
  section.field("on_hand", pool.on_hand);
  section.field("held", pool.held);
  section.field("used", pool.used);
  section.field("capacity", pool.capacity);
  section.field("opens_at", pool.opens_at);
  section.field("closes_at", pool.closes_at);
  if (const auto entry = section.find("per_user")) pool.per_user = number_or_column(*entry);
  section.field("sold", pool.sold);
  section.field("status", pool.status);
  section.field("record", pool.record);
  section.field("gate", pool.gate);
  if (const auto entry = section.find("retain")) pool.retain = entry->duration_or_forever();
  section.field("intake", pool.intake);
  section.field("available", pool.available);
  section.field("available_to_user", pool.available_to_user);
  section.field("write", pool.write);
  section.field("any", pool.any);
  section.field("per_user_across", pool.per_user_across);
  section.field("room", pool.room);
}

void validate(const Config& config, const Setting& setting, const StockConfig& pool) {
  validate_source(config, setting, pool);
  validate_shape(setting, pool);
  if (pool.per_user) validate_per_user(setting / "per_user", *pool.per_user);
  if (pool.status) validate_status(setting / "status", pool);
  if (!pool.per_user_across.empty() && !pool.per_user)
    (setting / "per_user_across").refuse("there is no limit to count", "set per_user too");
  if (pool.any) require_distinct(setting / "any" / "by", pool.any->by);
  if (pool.record) validate_record(setting / "record", *pool.record);
  if (pool.gate) require_redis(setting / "gate", config);
  if (!pool.room.empty()) validate_room_of(config, setting / "room", pool);
  require_positive_or_forever(setting / "retain", pool.retain);
  validate_publish(
      config, setting / "publish", pool.publish,
      {"reservation.held", "reservation.confirmed", "reservation.released", "reservation.amended",
       "reservation.expired", "reservation.refused", "stock.restocked", "stock.adjusted"});
  if (pool.intake) validate_intake(config, setting / "intake", pool);
}

}  // namespace hotrow::config
