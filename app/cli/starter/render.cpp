#include "app/cli/starter/render.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "app/cli/starter/toml.hpp"

namespace hotrow::starter {
namespace {

Lines opening(const std::string& url, const ZoneGuess& zone) {
  return Lines()
      .comment(
          "Proposed by `hotrow init` from the names and types of your columns. Keep what is right, delete")
      .comment("the rest, and run `hotrow check`.")
      .paragraph(Lines()
                     .line("[server]")
                     .set("listen", ServerConfig().listen)
                     .line(R"(# api_key = "${HOTROW_API_KEY}")", "required before other machines may call"))
      .paragraph(
          Lines()
              .line("[database]")
              .comment("Before you share this file, replace any password with a variable, as ${DB_PASSWORD}.")
              .line("url = " + toml_template(url))
              .comment("The time zone of date-time columns that have none.")
              .set("zone", zone.name, zone.reason));
}

Lines redis_section(bool is_needed) {
  const Lines section = Lines().line("[redis]").set(
      "url", "embedded", "a private redis-server; several instances share a redis://host:6379");
  return Lines().comment("Counters need Redis.").append(is_needed ? section : section.commented_out());
}

Lines section_start(std::string_view kind, const std::string& name, const auto& settings) {
  return Lines()
      .line(fmt::format("[{}.{}]", kind, name))
      .set("table", settings.table)
      .line("key = " + toml_strings(settings.key));
}

Lines source_settings(const SourceConfig& source) {
  return Lines()
      .set("where", source.where, "other rows count as unknown")
      .set("touch", source.touch, "set to the time of every change")
      .set("version", source.version, "raised on every change, for an ORM's optimistic locking");
}

Lines pool_section(const std::string& name, const StockConfig& pool) {
  return section_start("stock", name, pool)
      .set("remaining", pool.remaining, "counts down, and never below 0")
      .set("on_hand", pool.on_hand, "falls when an order is confirmed")
      .set("held", pool.held, "units on hold; what can be sold is on_hand - held")
      .set("used", pool.used, "counts up")
      .set("capacity", pool.capacity, "as far as this; NULL is unlimited")
      .set("sold", pool.sold, "follows confirmed units")
      .set("opens_at", pool.opens_at, "nothing is reserved before this")
      .set("closes_at", pool.closes_at, "or after this")
      .append(source_settings(pool))
      .line("# per_user = 1", "units for each user and row");
}

Lines counter_section(const std::string& name, const CounterConfig& counter) {
  Lines lines = section_start("counters", name, counter).set("column", counter.column);
  if (!counter.floor) return lines.line(R"(# once_per = "24h")", "counts a user once in this time");
  return lines.line(fmt::format("floor = {}", *counter.floor), "never written below this")
      .line(R"(# once_per = "forever")", "counts a user once, and lets that user take it back");
}

// Its states are those seen, or made up if that leaves nowhere to go.
Lines workflow_section(const std::string& name, const WorkflowExample& example) {
  std::vector<std::string> states = example.seen;
  if (states.size() < 2)
    states = {example.is_numbered ? "0" : "placed", example.is_numbered ? "1" : "cancelled"};
  Lines lines = section_start("workflows", name, example.settings).set("column", example.settings.column);
  if (example.is_numbered) {
    std::vector<std::string> stored;
    for (std::string& state : states) {
      stored.push_back(fmt::format("state_{0} = {0}", state));
      state.insert(0, "state_");
    }
    lines.line(fmt::format("states = {{ {} }}", fmt::join(stored, ", ")), "give each its real name");
  }
  return lines.append(source_settings(example.settings))
      .line(fmt::format("[workflows.{}.actions.example]", name), "one like this for each action")
      .line(fmt::format("from = [{}]", toml_string(states[0])))
      .set("to", states[1]);
}

// `guessed` is the section, unless a recipe has it.
template <class Settings>
Lines render_proposal(std::string_view title, std::string_view kind, const std::string& name,
                      const Proposal<Settings>& proposal, const Lines& guessed) {
  Lines lines = Lines().comment(fmt::format("{}, at /v1/{}/{}/", title, kind, name));
  Lines section = guessed;
  if (proposal.from_recipe) {
    lines.append(proposal.from_recipe->comments);
    section = Lines().line(fmt::format("[{}.{}]", kind, name)).append(proposal.from_recipe->settings);
  }
  for (const std::string& doubt : proposal.doubts) lines.comment("Left out: " + doubt);
  if (!proposal.refusal.empty()) lines.comment("Left out: " + proposal.refusal);
  return lines.append(proposal.is_active() ? section : section.commented_out());
}

Lines render_example(const std::string& name, const WorkflowExample& example) {
  Lines lines = Lines().comment(fmt::format(
      "A workflow, for /v1/workflows/{}/. No schema tells its actions, so write them first.", name));
  if (!example.seen.empty()) lines.comment("Values seen in the column: " + toml_strings(example.seen));
  return lines.append(workflow_section(name, example).commented_out());
}

Lines stock_example() {
  StockConfig pool{.remaining = "stock_quantity"};
  pool.table = "product";
  pool.key = {"id"};
  return Lines()
      .comment("No column looks like stock. A pool is written like this:")
      .append(pool_section("products", pool).commented_out());
}

}  // namespace

std::string render(const std::string& url, const SchemaScan& scan) {
  const auto is_active = [](const auto& entry) { return entry.second.is_active(); };
  Lines lines =
      opening(url, scan.zone).paragraph(redis_section(std::ranges::any_of(scan.counters, is_active)));
  for (const auto& [name, notes] : scan.recipes) {
    lines.paragraph(Lines().comment(fmt::format("These tables fit the recipe \"{}\".", name)).append(notes));
  }
  if (scan.pools.empty()) lines.paragraph(stock_example());
  for (const auto& [name, pool] : scan.pools) {
    lines.paragraph(render_proposal("Stock", "stock", name, pool, pool_section(name, pool.settings)));
  }
  for (const auto& [name, counter] : scan.counters) {
    lines.paragraph(
        render_proposal("A counter", "counters", name, counter, counter_section(name, counter.settings)));
  }
  for (const auto& [name, example] : scan.workflows) lines.paragraph(render_example(name, example));
  return lines.text();
}

}  // namespace hotrow::starter
