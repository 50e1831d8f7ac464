package io.hotrow.junit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.hotrow.Hotrow;
import io.hotrow.Pool;
import io.hotrow.Reservation;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

@Timeout(60)
class HotrowExtensionTest {
  private static final Path CONFIG = Path.of("src/test/resources/shop.toml");

  @RegisterExtension
  static final HotrowExtension SERVER = HotrowExtension.serving(CONFIG);

  private static final Set<String> URLS = new HashSet<>();

  @BeforeAll
  static void createTables(@TempDir Path folder) throws SQLException {
    String database = "sqlite:" + folder.resolve("shop.db");
    try (Connection db = DriverManager.getConnection("jdbc:" + database); Statement sql = db.createStatement()) {
      sql.execute("CREATE TABLE product (id BIGINT PRIMARY KEY, stock INT NOT NULL)");
      sql.execute("INSERT INTO product VALUES (7, 10)");
    }
    SERVER.environment("DATABASE_URL", database);
  }

  @AfterAll
  static void oneServerRanAllTests() {
    assertThat(URLS).containsExactly(SERVER.url());
  }

  @AfterEach
  void noteTheServer() {
    URLS.add(SERVER.url());
  }

  @RepeatedTest(2)
  void eachTestStartsAfreshAndMovesTime(Hotrow hotrow) {
    Pool products = hotrow.pool("products");
    assertThat(products.order("a").take(7).hold(Duration.ofHours(1)).replayed()).isFalse();
    SERVER.advance(Duration.ofHours(2));
    assertThat(products.reservation("a").state()).isEqualTo(Reservation.State.EXPIRED);
  }

  @Test
  void aServerThatRunsIsLeftRunning() {
    HotrowExtension guest = HotrowExtension.at(SERVER.url());
    guest.beforeEach(null);
    guest.afterEach(null);
    assertThat(SERVER.client().ready()).isTrue();
  }

  @Test
  void aServerThatWasStartedIsStopped(@TempDir Path folder) throws IOException {
    Path config = Files.writeString(folder.resolve("empty.toml"), "[database]\nurl = '" + emptyDatabase(folder) + "'");
    HotrowExtension owner = HotrowExtension.serving(config);
    Hotrow outsider = Hotrow.builder(owner.url()).build();
    assertThat(outsider.ready()).isTrue();
    owner.afterEach(null);
    assertThat(outsider.ready()).isFalse();
  }

  @Test
  void aFailedStartSaysWhy(@TempDir Path folder) throws IOException {
    HotrowExtension withoutTables = HotrowExtension.serving(CONFIG).environment("DATABASE_URL", emptyDatabase(folder));
    assertThatIllegalStateException().isThrownBy(withoutTables::url).withMessageContaining("product");
    assertThatIllegalStateException().isThrownBy(HotrowExtension.serving(CONFIG).program(folder.resolve("none"))::url)
        .withMessageContaining("HOTROW_PROGRAM");
  }

  private static String emptyDatabase(Path folder) throws IOException {
    return "sqlite:" + Files.createFile(folder.resolve("empty.db"));
  }

  @Nested
  class ANestedClass {
    @Test
    void sharesTheServer(Hotrow hotrow) {
      assertThat(hotrow.info().testing()).isTrue();
    }
  }
}
