// Features whose sections each bind one of the user's tables, as pools, workflows and counters do. Such a
// section is a source. The client checks it, stores its definition, binds it again when its table is altered,
// and offers `rename`, `retire` and `accept` for it.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include <fmt/core.h>

#include "base/assert.hpp"
#include "base/current.hpp"
#include "base/log.hpp"
#include "feature/feature.hpp"
#include "sql/check.hpp"
#include "sql/table.hpp"

namespace hotrow {

// What the client needs from a feature with sources. To implement it, derive from SourceServices.
class SourceFeature : public Feature {
 public:
  SourceFeature(const Config& config, std::string section, std::string word)
      : Feature(config), kind(std::move(section)), noun(std::move(word)) {}

  // The names in the config, sorted.
  virtual std::vector<std::string> names() const = 0;
  // What the source writes, and so which rights it needs. Its own table comes first.
  virtual std::vector<sql::Writes> writes(const std::string& name) const = 0;

  // bind() for one source. Each source is bound at most once.
  virtual sql::Declaration bind_source(const BindContext& tables, const std::string& name) = 0;
  // Binds a running source again if one of its tables has been altered. While its settings do not fit, this
  // and its writes are `unavailable`. It runs on an SQL thread, and throws sql::Failure.
  virtual Result<void> rebind(const BindContext& tables, const std::string& name) = 0;

  // Refuses `setting` if retiring the source would lose something. The caller has kept its writes out. The
  // config need not have the name.
  virtual void require_retirable(sql::Connection& /*connection*/, const Setting& /*setting*/,
                                 const std::string& /*name*/) const {}

  std::vector<sql::Declaration> bind(const BindContext& tables) final {
    std::vector<sql::Declaration> declarations;
    for (const std::string& name : names()) declarations.push_back(bind_source(tables, name));
    return declarations;
  }

  // Such as "stock/products".
  std::string source_name(const std::string& name) const { return kind + '/' + name; }

  const std::string kind;  // its section of the config, such as "stock"
  const std::string noun;  // for messages, such as "pool"
};

template <class Service>
using Services = std::map<std::string, std::unique_ptr<Service>, std::less<>>;

// Keeps a Service for each source. A Binding has defined(), affected_by_change(), adopt() and tables(), as
// stock::Binding does. A Service has batching(), hot_keys and close(), as stock::Service does.
template <class Settings, class Binding, class Service>
class SourceServices : public SourceFeature {
 public:
  // `settings` is the config's section.
  SourceServices(const Config& config, const std::map<std::string, Settings>& settings, std::string section,
                 std::string word)
      : SourceFeature(config, std::move(section), std::move(word)), settings_(settings) {}

  // They do not change after start(), so any thread may read them.
  const Services<Service>& services() const { return services_; }

  std::vector<std::string> names() const final {
    std::vector<std::string> all;
    all.reserve(settings_.size());
    for (const auto& entry : settings_) all.push_back(entry.first);
    return all;
  }

  sql::Declaration bind_source(const BindContext& tables, const std::string& name) final {
    HOTROW_ASSERT(!bindings_.contains(name));
    return declaration_of(bindings_.emplace(name, make_binding(tables, name)).first->second);
  }

  void start(const Context& context, sql::Connection* connection) override {
    HOTROW_ASSERT(bindings_.size() == settings_.size());
    for (auto& [name, binding] : bindings_)
      services_.emplace(name, make_service(context, *connection, std::move(binding)));
    bindings_.clear();
  }

  Result<void> rebind(const BindContext& tables, const std::string& name) final {
    Current<Binding>& current = current_binding(*services_.at(name));
    try {
      if (!is_altered(tables.connection, *current)) {
        current.set_invalid(std::nullopt);
        return done;
      }
      Binding next = make_binding(tables, name);
      sql::replace_definition(tables.connection, current->defined(), declaration_of(next));
      current.replace(std::move(next));
      log::info("{}: its table has been altered, and the settings still fit it", source_name(name));
      return done;
    } catch (const BadSetting& bad) {
      Error reason(Code::unavailable, fmt::format("{}: {}; {}", bad.setting, bad.what(), bad.fix));
      current.set_invalid(reason);
      return reason;
    }
  }

  void activity(const ActivityQuery& query, Activity& activity) override {
    for (const auto& [name, service] : services_) {
      Activity::Source& source = activity.sources[source_name(name)] = to_source(service->batching());
      source.hot_keys = take_hot_keys(query, service->hot_keys);
    }
  }

  void close() override {
    std::vector<Call<void>> closing;
    for (const auto& [name, service] : services_) closing.push_back(service->close());
    for (Call<void>& call : closing) std::ignore = call.get();
  }

 protected:
  // Validates one source's settings against its tables, and changes nothing. Throws BadSetting.
  virtual Binding make_binding(const BindContext& tables, const std::string& name) const = 0;
  // Starts one source. It may block and throw, as start() may.
  virtual std::unique_ptr<Service> make_service(const Context& context, sql::Connection& connection,
                                                Binding binding) = 0;
  // Where the service keeps its binding.
  virtual Current<Binding>& current_binding(Service& service) const = 0;

 private:
  // `binding` must outlive the result.
  static sql::Declaration declaration_of(const Binding& binding) {
    return {.source = &binding.defined(),
            .affected = std::bind_front(&Binding::affected_by_change, &binding),
            .adopt = std::bind_front(&Binding::adopt, &binding)};
  }

  static bool is_altered(sql::Connection& connection, const Binding& binding) {
    return !std::ranges::all_of(binding.tables(), [&](const sql::Table* table) {
      return sql::describe(connection, table->configured_name) == *table;
    });
  }

  const std::map<std::string, Settings>& settings_;
  std::map<std::string, Binding> bindings_;  // from bind() until start()
  Services<Service> services_;
};

}  // namespace hotrow
