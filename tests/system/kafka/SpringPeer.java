// A Spring application's two ends: its JSON serializer and deserializer, on Kafka's Java clients.
import java.math.BigDecimal;
import java.time.Duration;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.springframework.kafka.support.serializer.JsonDeserializer;
import org.springframework.kafka.support.serializer.JsonSerializer;

public class SpringPeer {
  public record Line(long productId, int quantity) {}

  public record Order(
      String orderId, long renter, LocalDate day, LocalDateTime at, BigDecimal fee, List<Line> lines) {}

  public record Rental(long book, long renter, LocalDate day, LocalDateTime at, BigDecimal fee, String status) {}

  // Arguments: brokers, the orders' topic, the rentals' topic, and how many orders to send.
  public static void main(String[] arguments) throws Exception {
    int count = Integer.parseInt(arguments[3]);
    send(arguments[0], arguments[1], count);
    receive(arguments[0], arguments[2], count);
  }

  static void send(String brokers, String topic, int count) throws Exception {
    Map<String, Object> settings = Map.of("bootstrap.servers", brokers);
    try (var producer = new KafkaProducer<String, Order>(settings, new StringSerializer(), new JsonSerializer<>())) {
      producer.send(new ProducerRecord<>(topic, "null", null)).get();
      for (int i = 0; i < count; i++) {
        var order = new Order("order-" + i, 9007199254740993L, LocalDate.of(2024, 2, 29),
            LocalDateTime.of(2024, 2, 29, 13, 5, 7, 123456789), new BigDecimal("1234567890123456789.10"),
            List.of(new Line(Long.MAX_VALUE, 1)));
        int partition = producer.send(new ProducerRecord<>(topic, order.orderId(), order)).get().partition();
        System.out.println("sent " + order.orderId() + " " + partition);
      }
    }
  }

  static void receive(String brokers, String topic, int count) {
    Map<String, Object> settings = Map.of(
        "bootstrap.servers", brokers, "group.id", topic, "auto.offset.reset", "earliest",
        "key.deserializer", StringDeserializer.class, "value.deserializer", JsonDeserializer.class,
        JsonDeserializer.TYPE_MAPPINGS, "rental:" + Rental.class.getName());
    try (var consumer = new KafkaConsumer<String, Rental>(settings)) {
      consumer.subscribe(List.of(topic));
      while (count > 0) {
        for (var record : consumer.poll(Duration.ofSeconds(1))) {
          System.out.println("received " + record.key() + " " + record.partition() + " " + record.value());
          count--;
        }
      }
    }
  }
}
