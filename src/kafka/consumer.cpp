#include "kafka/consumer.hpp"

#include <chrono>
#include <span>

namespace hotrow::kafka {

Consumer::Consumer(const KafkaConfig& kafka, const std::string& group, std::string topic,
                   std::function<void(std::int32_t)> on_revoke)
    : topic_(std::move(topic)), on_revoke_(std::move(on_revoke)) {
  Properties properties = consumer_properties(kafka, group);
  rd_kafka_conf_set_opaque(properties.get(), this);
  rd_kafka_conf_set_rebalance_cb(properties.get(), [](rd_kafka_t*, rd_kafka_resp_err_t what,
                                                      rd_kafka_topic_partition_list_t* list, void* self) {
    static_cast<Consumer*>(self)->rebalance(what == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS, list);
  });
  rd_kafka_conf_set_error_cb(properties.get(), [](rd_kafka_t*, int error, const char* text, void* self) {
    note_connection_error(static_cast<Consumer*>(self)->error_, error, text);
  });
  handle_ = open(RD_KAFKA_CONSUMER, std::move(properties));
  rd_kafka_poll_set_consumer(handle_.get());
  const Partitions topics(rd_kafka_topic_partition_list_new(1));
  rd_kafka_topic_partition_list_add(topics.get(), topic_.c_str(), RD_KAFKA_PARTITION_UA);
  require_success(rd_kafka_subscribe(handle_.get(), topics.get()));
}

// The blocking close can wait for ever for a coordinator that is gone. Giving up only has messages read
// again.
Consumer::~Consumer() {
  constexpr auto longest_close = std::chrono::seconds(5);
  rd_kafka_t* const handle = handle_.get();
  rd_kafka_queue_t* const queue = rd_kafka_queue_new(handle);
  rd_kafka_error_t* const refusal = rd_kafka_consumer_close_queue(handle, queue);
  const auto until = std::chrono::steady_clock::now() + longest_close;
  // The queue may have prefetched messages, on which rd_kafka_queue_poll_callback() would abort.
  while (!refusal && !rd_kafka_consumer_closed(handle) && std::chrono::steady_clock::now() < until) {
    const Record unread(rd_kafka_consume_queue(queue, 10));
  }
  rd_kafka_error_destroy(refusal);
  rd_kafka_queue_destroy(queue);
  rd_kafka_destroy_flags(handle_.release(), RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

// One at a time: before librdkafka 2.1, the batch calls can skip messages after a pause.
Record Consumer::poll(Duration time) {
  Record record(rd_kafka_consumer_poll(handle_.get(), static_cast<int>(time.count())));
  if (record && record->err == RD_KAFKA_RESP_ERR_NO_ERROR) return record;
  require_alive(handle_);
  if (record && record->err != RD_KAFKA_RESP_ERR__PARTITION_EOF)
    error_ = rd_kafka_message_errstr(record.get());
  return nullptr;
}

// librdkafka tells of errors but not of their end, so that has to be asked.
Result<void> Consumer::health() {
  constexpr std::chrono::seconds check_every(2);
  if (error_.empty()) return done;
  if (next_health_check_ && Clock::now() >= *next_health_check_) {
    next_health_check_.reset();
    if (can_reach_topic()) {
      error_.clear();
      return done;
    }
  }
  if (!next_health_check_) next_health_check_ = Clock::now() + check_every;
  return Error(Code::unavailable, error_);
}

bool Consumer::can_reach_topic() const {
  const rd_kafka_metadata_t* answer = nullptr;
  if (rd_kafka_metadata(handle_.get(), 0, open_topic(handle_, topic_).get(), &answer, 500)) return false;
  const Metadata metadata(answer);
  return metadata->topic_cnt == 1 && metadata->topics->err == RD_KAFKA_RESP_ERR_NO_ERROR;
}

std::set<std::int32_t> Consumer::partitions() const {
  const Partitions list = assignment();
  std::set<std::int32_t> numbers;
  for (const auto& entry : std::span(list->elems, list->cnt)) numbers.insert(entry.partition);
  return numbers;
}

// The stored offset goes first, or the next automatic commit would bring the higher one back.
void Consumer::commit(std::int32_t partition, std::int64_t offset) {
  const Offsets start{{partition, offset}};
  store(start);
  require_success(rd_kafka_commit(handle_.get(), to_list(start).get(), 0));
}

// It fails only for a partition that is no longer ours, whose new owner reads the messages again.
void Consumer::store(const Offsets& offsets) {
  rd_kafka_offsets_store(handle_.get(), to_list(offsets).get());
}

Consumer::Partitions Consumer::to_list(const Offsets& offsets) const {
  Partitions list(rd_kafka_topic_partition_list_new(static_cast<int>(offsets.size())));
  for (const auto& [partition, offset] : offsets) {
    rd_kafka_topic_partition_list_add(list.get(), topic_.c_str(), partition)->offset = offset;
  }
  return list;
}

std::int64_t Consumer::lag(const Offsets& offsets) const {
  std::int64_t messages = 0;
  for (const auto& [partition, offset] : offsets) {
    std::int64_t low = 0;
    std::int64_t high = 0;
    rd_kafka_get_watermark_offsets(handle_.get(), topic_.c_str(), partition, &low, &high);
    if (high > offset) messages += high - offset;
  }
  return messages;
}

void Consumer::pause() {
  paused_ = true;
  rd_kafka_pause_partitions(handle_.get(), assignment().get());
}

void Consumer::resume() {
  if (std::exchange(paused_, false)) rd_kafka_resume_partitions(handle_.get(), assignment().get());
}

Consumer::Partitions Consumer::assignment() const {
  rd_kafka_topic_partition_list_t* list = nullptr;
  return Partitions(rd_kafka_assignment(handle_.get(), &list) ? rd_kafka_topic_partition_list_new(0) : list);
}

void Consumer::rebalance(bool assigned, rd_kafka_topic_partition_list_t* partitions) {
  rd_kafka_t* const handle = handle_.get();
  if (!assigned) {
    for (const auto& entry : std::span(partitions->elems, partitions->cnt)) on_revoke_(entry.partition);
  }
  const char* const protocol = rd_kafka_rebalance_protocol(handle);
  if (protocol && std::string_view(protocol) == "COOPERATIVE") {
    const auto change = assigned ? rd_kafka_incremental_assign : rd_kafka_incremental_unassign;
    rd_kafka_error_destroy(change(handle, partitions));
  } else {
    rd_kafka_assign(handle, assigned ? partitions : nullptr);
  }
  // librdkafka remembers the pause of a partition that has been away.
  if (assigned) rd_kafka_resume_partitions(handle, partitions);
}

}  // namespace hotrow::kafka
