#include "sql/zone.hpp"

#include <fmt/core.h>

#include "base/time.hpp"
#include "sql/time_form.hpp"

namespace hotrow::sql {
namespace {

constexpr std::chrono::days quarter_year(91);

std::string offset_query(Engine engine, Time time) {
  const std::int64_t seconds = to_ms(time) / 1000;
  if (engine == Engine::mysql)
    return fmt::format("SELECT TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME({0})) - {0}", seconds);
  return fmt::format("SELECT CAST(date_part('timezone', to_timestamp({})) AS INTEGER)", seconds);
}

cctz::time_zone require_zone_named(const std::string& name) {
  if (const auto zone = find_zone(name)) return *zone;
  Setting("database.zone")
      .refuse(fmt::format("\"{}\" is not a time zone", name),
              "give an IANA name, such as Asia/Seoul, or an offset, such as +09:00");
}

}  // namespace

ServerZone ServerZone::read(Connection& connection) {
  const Engine engine = connection.dialect().engine();
  const char* name = engine == Engine::sqlite  ? "'UTC'"
                     : engine == Engine::mysql ? "IF(@@time_zone = 'SYSTEM', @@system_time_zone, @@time_zone)"
                                               : "current_setting('TimeZone')";
  ServerZone zone;
  connection.run(fmt::format("SELECT {}, {}", name, connection.dialect().server_ms()), [&](Row row) {
    zone.name = row.text(0);
    zone.now = from_ms(row.integer(1));
  });
  if (engine == Engine::sqlite) return zone;
  Pipeline pipeline;
  for (Time time = zone.now; std::chrono::seconds & offset : zone.offsets) {
    pipeline.add(offset_query(engine, time),
                 [&offset](Row row) { offset = std::chrono::seconds(row.integer(0)); });
    time += quarter_year;
  }
  connection.run(std::move(pipeline));
  return zone;
}

bool ServerZone::agrees_with(cctz::time_zone zone) const {
  for (Time time = now; const std::chrono::seconds offset : offsets) {
    if (zone.lookup(time).offset != offset.count()) return false;
    time += quarter_year;
  }
  return true;
}

Codec read_codec(Connection& connection, const Address& address, const std::string& zone) {
  const std::string& given = zone.empty() ? address.client_zone : zone;
  SessionZones session;
  if (address.client_zone != address.session_zone && !address.client_zone.empty())
    session.of_timestamps = require_zone_named(address.client_zone);
  if (!given.empty()) return {connection.dialect(), require_zone_named(given), session};
  if (const ServerZone server = ServerZone::read(connection); !server.agrees_with(cctz::utc_time_zone()))
    session.unconfirmed = server.name;
  return {connection.dialect(), cctz::utc_time_zone(), session};
}

}  // namespace hotrow::sql
