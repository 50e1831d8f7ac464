#include "app/race/kafka/topic.hpp"

#include <array>

#include "base/log.hpp"

namespace hotrow::race {
namespace {

constexpr int admin_wait_ms = 5000;

template <class T, auto destroy>
using Owned = std::unique_ptr<T, kafka::Destroy<destroy>>;

std::string topic_name(const Settings& settings) { return settings.prefix + "orders"; }

kafka::Handle connect(const Settings& settings, rd_kafka_type_t type, Topic::Configure configure = nullptr) {
  // As Java's clients are by default, they send at once.
  const KafkaConfig config{.brokers = settings.kafka,
                           .properties = {{"linger.ms", "0"},
                                          {"socket.nagle.disable", "true"},
                                          {"fetch.wait.max.ms", "10"},
                                          {"log_level", "0"}}};
  kafka::Properties properties = kafka::producer_properties(config);
  if (configure) configure(properties.get());
  return kafka::open(type, std::move(properties));
}

bool answers(const kafka::Handle& client) {
  const rd_kafka_metadata_t* metadata = nullptr;
  if (rd_kafka_metadata(client.get(), 0, nullptr, &metadata, admin_wait_ms)) return false;
  rd_kafka_metadata_destroy(metadata);
  return true;
}

// `ask(options, queue)` sends a request about one topic, and `read` finds the topic in its answer.
template <class Ask, class Read>
rd_kafka_resp_err_t administer(const kafka::Handle& client, Ask ask, Read read) {
  const Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options(
      rd_kafka_AdminOptions_new(client.get(), RD_KAFKA_ADMIN_OP_ANY));
  std::array<char, 256> unused{};
  rd_kafka_AdminOptions_set_request_timeout(options.get(), admin_wait_ms, unused.data(), unused.size());
  const Owned<rd_kafka_queue_t, rd_kafka_queue_destroy> queue(rd_kafka_queue_new(client.get()));
  ask(options.get(), queue.get());
  const Owned<rd_kafka_event_t, rd_kafka_event_destroy> answer(rd_kafka_queue_poll(queue.get(), -1));
  if (const auto error = rd_kafka_event_error(answer.get())) return error;
  std::size_t count = 0;
  const rd_kafka_topic_result_t** const topics = read(answer.get(), &count);
  return count == 1 ? rd_kafka_topic_result_error(topics[0]) : RD_KAFKA_RESP_ERR__BAD_MSG;
}

}  // namespace

Topic::Topic(const Settings& settings, rd_kafka_type_t type, Configure configure)
    : client_(connect(settings, type, configure)),
      topic_(rd_kafka_topic_new(client_.get(), topic_name(settings).c_str(), nullptr)) {}

void create_topic(const Settings& settings) {
  const kafka::Handle client = connect(settings, RD_KAFKA_PRODUCER);
  if (!answers(client)) throw Exception(Code::unavailable, "no Kafka broker answers at " + settings.kafka);
  const Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> topic(
      rd_kafka_NewTopic_new(topic_name(settings).c_str(), 1, /*replication_factor=*/-1, nullptr, 0));
  const auto ask = [&](auto* options, auto* queue) {
    rd_kafka_NewTopic_t* list = topic.get();
    rd_kafka_CreateTopics(client.get(), &list, 1, options, queue);
  };
  if (const auto error = administer(client, ask, rd_kafka_CreateTopics_result_topics)) {
    log::warn("Kafka did not create the topic {}, so it must do so on first use: {}", topic_name(settings),
              rd_kafka_err2str(error));
  }
}

// Many clusters let an application create a topic and not delete it, so that is no failure of the race.
void delete_topic(const Settings& settings) {
  const kafka::Handle client = connect(settings, RD_KAFKA_PRODUCER);
  const Owned<rd_kafka_DeleteTopic_t, rd_kafka_DeleteTopic_destroy> topic(
      rd_kafka_DeleteTopic_new(topic_name(settings).c_str()));
  const auto ask = [&](auto* options, auto* queue) {
    rd_kafka_DeleteTopic_t* list = topic.get();
    rd_kafka_DeleteTopics(client.get(), &list, 1, options, queue);
  };
  const auto error = administer(client, ask, rd_kafka_DeleteTopics_result_topics);
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR || error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return;
  log::warn("Kafka did not delete the topic {}; if it is there, delete it yourself: {}", topic_name(settings),
            rd_kafka_err2str(error));
}

}  // namespace hotrow::race
