// Intake and the relay on Apache Kafka, which shares the machine.
#include <array>
#include <thread>

#include <fmt/core.h>

#include "base/json.hpp"
#include "bench/baseline.hpp"
#include "bench/load.hpp"
#include "bench/report.hpp"
#include "bench/shop.hpp"
#include "kafka/consumer.hpp"
#include "kafka/producer.hpp"

namespace hotrow::bench {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t most_orders = 200'000;

// Returns the time that it took.
template <class Condition>
Seconds wait_until(const char* what, const Condition& condition) {
  const auto start = Clock::now();
  for (; !condition(); std::this_thread::sleep_for(10ms)) {
    if (Clock::now() - start > 5min) throw std::runtime_error(fmt::format("waited in vain for {}", what));
  }
  return Clock::now() - start;
}

// `name` is that of a table of the pool's.
std::string kafka_settings(const KafkaConfig& cluster, std::string_view name, std::string_view table) {
  return fmt::format("[stock.products.{}]\n{}\n[kafka]\nbrokers = '{}'\n", name, table, cluster.brokers);
}

void send_orders(const KafkaConfig& cluster, std::int64_t count) {
  kafka::Producer producer(cluster, "orders");
  const auto wait = [&] {
    producer.wait(1s);
    producer.require_sound();
  };
  for (std::int64_t i = 0; i < count; ++i) {
    const std::string id = random_id();
    const auto order = fmt::format(R"({{"orderId":"{}","lines":[{{"productId":1,"quantity":1}}]}})", id);
    while (!producer.send({.key = id, .value = order}, i)) wait();
  }
  while (producer.first_open()) wait();
}

// In a new group, from the start of the topic.
class Reader {
 public:
  Reader(const KafkaConfig& cluster, std::string topic)
      : consumer_(cluster, random_id(), std::move(topic), [](std::int32_t) {}) {}

  json::Value next() {
    const auto record = consumer_.poll(1min);
    if (!record || record->err) throw std::runtime_error("the topic has too few messages");
    return json::parse({static_cast<const char*>(record->payload), record->len}, "a message").value();
  }

 private:
  kafka::Consumer consumer_;
};

// Neither side's time includes joining its group.
Measurement consume_by_hand(const KafkaConfig& cluster, sql::Engine engine, Seconds time) {
  Reader reader(cluster, "orders");
  reader.next();
  return measure_baseline(Baseline::a, engine, 1, hot_key, time, [&] { reader.next(); });
}

Measurement take_in(const KafkaConfig& cluster, sql::Engine engine, std::int64_t orders,
                    double& peak_megabytes) {
  const auto intake = fmt::format(
      "topic = 'orders'\ngroup = '{}'\nid = '/orderId'\nitems = '/lines'\n"
      "key = '/productId'\nquantity = '/quantity'",
      random_id());
  const Shop shop(engine, kafka_settings(cluster, "intake", intake));
  const Service service(shop);
  std::int64_t decided = 0;
  const auto count = [&] {
    return decided =
               shop.database().integer("SELECT last_id FROM hotrow_source WHERE name = 'stock/products'");
  };
  wait_until("the first order", [&] { return count() > 0; });
  const auto timed = static_cast<double>(orders - decided);
  const double rate = timed / wait_until("the last order", [&] { return count() >= orders; }).count();
  shop.confirm_reserved(orders);
  peak_megabytes = std::max(peak_megabytes, service.process().megabytes("VmHWM"));
  return {.per_second = rate};
}

void measure_intake(const Options& options, const KafkaConfig& cluster, sql::Engine engine,
                    std::int64_t orders) {
  const Seconds time = std::min<Seconds>(options.time, 10s);
  double peak_megabytes = 0;
  const auto [theirs, ours] = alternate(options,
                                        Contender{"a consumer that runs A for each message",
                                                  [&] { return consume_by_hand(cluster, engine, time); }},
                                        Contender{fmt::format("hotrow, {} orders", orders), [&] {
                                                    return take_in(cluster, engine, orders, peak_megabytes);
                                                  }});
  print_ratio(ours, theirs, "times that consumer's rate", at_least(10));
  print_figure(peak_megabytes, "MB resident at the most");
}

void measure_relay(const KafkaConfig& cluster, sql::Engine engine, const std::string& topic, Seconds time) {
  const Shop shop(engine, kafka_settings(cluster, "publish", fmt::format("topic = '{}'", topic)));
  const auto pool = shop.open().pool("products").value();
  const auto waiting = [&] { return pool.backlog().get().value().at(0).waiting; };
  const auto commits =
      load_with_calls(4096, time, [&] { return pool.reserve(std::move(Order(random_id()).item(1))); });
  const auto behind = static_cast<double>(waiting());
  const Seconds catching_up = wait_until("the relay", [&] { return waiting() == 0; });
  shop.confirm_reserved(commits.successes);
  Reader reader(cluster, topic);
  for (std::int64_t i = 0; i < commits.successes; ++i) reader.next();
  print_row("hotrow in process, 4,096 in flight, with a relay", commits);
  print_figure(behind / commits.per_second, "seconds of commits not yet relayed", at_most(1));
  print_figure(catching_up.count(), "seconds to relay those");
}

void run_kafka(const Options& options) {
  const auto root = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../..";
  Child broker({root / "scripts/kafka-broker", "orders", servers[0].second, servers[1].second});
  const KafkaConfig cluster{.brokers = broker.read_after("Kafka is listening on ")};
  const std::int64_t orders = std::min(options.requests, most_orders);
  send_orders(cluster, orders);
  for (const auto& [engine, server] : servers) {
    print_heading(fmt::format("Kafka and one hot row on {}", server));
    measure_intake(options, cluster, engine, orders);
    measure_relay(cluster, engine, server, options.time);
  }
}

const Benchmark kafka_benchmark("kafka", run_kafka);

}  // namespace
}  // namespace hotrow::bench
