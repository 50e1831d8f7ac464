// Orders go through one partition to one consumer, which needs no lock since it has no rival.
#include <future>
#include <thread>
#include <tuple>

#include "app/race/kafka/topic.hpp"
#include "app/race/strategy.hpp"
#include "base/text.hpp"

namespace hotrow::race {
namespace {

constexpr std::int32_t partition = 0;

class Queue final : public Instance {
 public:
  using Buy = Outcome (*)(Worker&, const Request&);

  Queue(const Settings& settings, Buy buy)
      : settings_(settings),
        buy_(buy),
        producer_(settings, RD_KAFKA_PRODUCER, report_deliveries),
        poller_([this](const std::stop_token& stop) {
          while (!stop.stop_requested()) rd_kafka_poll(producer_.client(), 50);
        }) {}
  ~Queue() override {
    if (consumer_) rd_kafka_consume_stop(consumer_->get(), partition);
  }

  // The buyer hears that the broker has the order, and not yet whether it won.
  Outcome serve(Worker& worker, const Request& request) override {
    std::string order = std::to_string(request.number);
    auto receipt = std::make_unique<DeliveryReport>();
    auto delivery = receipt->get_future();
    if (rd_kafka_produce(producer_.get(), partition, RD_KAFKA_MSG_F_COPY, order.data(), order.size(), nullptr,
                         0, receipt.get()) != 0) {
      kafka::require_success(rd_kafka_last_error());
    }
    std::ignore = receipt.release();  // the delivery report has it now
    ++worker.extra_cost.kafka_messages;
    if (delivery.wait_for(request_timeout) == std::future_status::timeout)
      throw Exception(Code::unavailable, "Kafka did not take an order in time");
    kafka::require_success(delivery.get());
    return Outcome::queued;
  }

  void run_background(Worker& worker, const Phase& phase, const AwaitAnswers& /*await_answers*/) override {
    for (std::int64_t n = 0; n < phase.requests; ++n)
      buy_(worker, {.number = next_order(), .row = phase.row});
  }

 private:
  using DeliveryReport = std::promise<rd_kafka_resp_err_t>;

  static void report_deliveries(rd_kafka_conf_t* properties) {
    rd_kafka_conf_set_dr_msg_cb(properties, [](rd_kafka_t*, const rd_kafka_message_t* report, void*) {
      std::unique_ptr<DeliveryReport>(static_cast<DeliveryReport*>(report->_private))->set_value(report->err);
    });
  }

  // Outside any group, which would outlast the race on the brokers.
  std::int64_t next_order() {
    if (!consumer_)
      rd_kafka_consume_start(consumer_.emplace(settings_, RD_KAFKA_CONSUMER).get(), partition, 0);
    const std::unique_ptr<rd_kafka_message_t, kafka::Destroy<rd_kafka_message_destroy>> message(
        rd_kafka_consume(consumer_->get(), partition, static_cast<int>(Duration(request_timeout).count())));
    if (!message) throw Exception(Code::unavailable, "Kafka did not deliver an order in time");
    kafka::require_success(message->err);
    return parse_integer<std::int64_t>({static_cast<const char*>(message->payload), message->len}).value();
  }

  const Settings& settings_;
  Buy buy_;
  Topic producer_;
  std::optional<Topic> consumer_;
  std::jthread poller_;
};

std::optional<std::string> lack_of_kafka(const Settings& settings) {
  return settings.kafka.empty() ? std::optional("it needs --kafka") : std::nullopt;
}

}  // namespace

Strategy kafka_strategy(Outcome (*buy)(Worker&, const Request&)) {
  return {.name = "kafka",
          .how = "Orders queue in one partition, and its one consumer sells.",
          .start = starting<Queue>(buy),
          .skip_reason = lack_of_kafka,
          .set_up = create_topic,
          .clean_up = delete_topic};
}

}  // namespace hotrow::race
