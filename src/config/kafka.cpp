// [kafka], and the `publish` and `intake` of pools and workflows.
#include <algorithm>
#include <cctype>
#include <set>

#include "config/rules.hpp"
#include "config/sections.hpp"

namespace hotrow::config {
namespace {

// Kafka allows 249, but a topic's name, a partition and an offset must fit in an id.
constexpr std::size_t topic_bytes = 220;

void require_topic(const Config& config, const Setting& owner, const std::string& topic) {
  if (!config.kafka) owner.refuse("it needs Kafka", "add [kafka] with its brokers");
  require_set(owner / "topic", topic, "the name of a Kafka topic");
  const auto is_legal = [](unsigned char c) { return std::isalnum(c) || c == '.' || c == '_' || c == '-'; };
  if (topic.size() <= topic_bytes && std::ranges::all_of(topic, is_legal)) return;
  (owner / "topic")
      .refuse("it is not the name of a topic",
              "use up to " + std::to_string(topic_bytes) + " letters, digits, dots, dashes and underscores");
}

void require_pointer(const Setting& setting, std::string_view pointer) {
  bool valid = pointer.starts_with('/');
  for (auto tilde = pointer.find('~'); tilde != std::string_view::npos;
       tilde = pointer.find('~', tilde + 1)) {
    valid = valid && (pointer.substr(tilde, 2) == "~0" || pointer.substr(tilde, 2) == "~1");
  }
  if (!valid)
    setting.refuse("it is not a JSON pointer", R"(write it like "/order/id", with ~0 for ~ and ~1 for /)");
}

// Its two messages would have one id, and a consumer would drop the second as a repeat.
void refuse_twice(const Setting& setting, const std::vector<PublishConfig>& targets,
                  const std::string& type) {
  std::set<std::string> topics;
  for (const PublishConfig& target : targets) {
    if (!sends(target, type) || topics.insert(target.topic).second) continue;
    setting.refuse("two targets send " + type + " to the topic " + target.topic,
                   "give them different topics or types");
  }
}

}  // namespace

void read(Section& section, KafkaConfig& kafka) {
  section.field("brokers", kafka.brokers);
  const auto properties = section.find("properties");
  if (!properties) return;
  for (const auto& member : properties->table()) {
    const Entry property{properties->setting / member.key(), member.value()};
    if (property.value.is_object())
      property.expect("a value", R"("security.protocol" = "SSL", with the name in quotes)");
    const bool is_bare = property.value.is_int64() || property.value.is_bool();
    kafka.properties[member.key()] = is_bare ? json::write(property.value) : property.text();
  }
}

void validate(const Setting& setting, const KafkaConfig& kafka) {
  require_set(setting / "brokers", kafka.brokers, "host:port, or several with commas between them");
  // librdkafka would take it for a host's name, and log it.
  if (kafka.brokers.find('@') != std::string::npos)
    (setting / "brokers")
        .refuse("it has a login", "give that in properties, as sasl.username and sasl.password");
}

void read(Section& section, PublishConfig& target) {
  section.field("topic", target.topic);
  section.field("types", target.types);
  section.field("headers", target.headers);
  section.field("per_line", target.per_line);
}

void read(const Entry& entry, std::vector<PublishConfig>& targets) {
  if (!entry.value.is_array()) return read(entry, targets.emplace_back());
  for (const json::Value& target : entry.value.get_array())
    read(Entry{entry.setting, target}, targets.emplace_back());
}

void validate_publish(const Config& config, const Setting& setting, const std::vector<PublishConfig>& targets,
                      const std::vector<std::string>& types) {
  for (const PublishConfig& target : targets) {
    require_topic(config, setting, target.topic);
    for (const std::string& type : target.types) {
      if (std::ranges::find(types, type) != types.end()) continue;
      (setting / "types").refuse("there is no event of the type \"" + type + "\" here", suggest(type, types));
    }
    for (const auto& [name, value] : target.headers) {
      if (name.starts_with("hotrow-"))
        (setting / "headers" / name).refuse("the name is hotrow's own", "use another");
    }
    for (const auto& [name, value] : target.per_line) {
      const auto* text = std::get_if<std::string>(&value);
      if (text && text->starts_with('/')) require_pointer(setting / "per_line" / name, *text);
    }
  }
  for (const std::string& type : types) refuse_twice(setting, targets, type);
}

void read(Section& section, IntakeConfig& intake) {
  section.field("topic", intake.topic);
  section.field("group", intake.group);
  section.field("id", intake.id);
  section.field("user", intake.user);
  section.field("items", intake.items);
  section.field("key", intake.key);
  section.field("quantity", intake.quantity);
  section.field("pool", intake.pool);
  section.field("data", intake.data);
  section.field("release", intake.release);
}

void validate_intake(const Config& config, const Setting& setting, const StockConfig& pool) {
  const IntakeConfig& intake = *pool.intake;
  require_topic(config, setting, intake.topic);
  for (const auto& [name, pointer] :
       {std::pair("id", &intake.id), std::pair("user", &intake.user), std::pair("items", &intake.items),
        std::pair("quantity", &intake.quantity), std::pair("pool", &intake.pool),
        std::pair("data", &intake.data), std::pair("release", &intake.release)}) {
    if (!pointer->empty()) require_pointer(setting / name, *pointer);
  }
  if (intake.key.size() != 1 && intake.key.size() != pool.key.size()) {
    (setting / "key")
        .refuse("it does not name the pool's key", "give a JSON pointer, or one for each key column");
  }
  for (const std::string& pointer : intake.key) require_pointer(setting / "key", pointer);
  if (!intake.release.empty())
    require_set(setting / "id", intake.id, "a JSON pointer to the id of the order to release");
  if (pool.per_user || !pool.available_to_user.empty())
    require_set(setting / "user", intake.user, "a JSON pointer to the user, whom per_user needs");
  if (std::ranges::count(pool.publish, intake.topic, &PublishConfig::topic) > 0) {
    (setting / "topic").refuse("the pool would read its own events as orders", "publish to another topic");
  }
}

}  // namespace hotrow::config
