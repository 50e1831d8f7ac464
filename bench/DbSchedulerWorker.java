import com.github.kagkarlsson.scheduler.Scheduler;
import com.github.kagkarlsson.scheduler.SchedulerBuilder;
import com.github.kagkarlsson.scheduler.task.helper.Tasks;
import com.zaxxer.hikari.HikariDataSource;
import java.net.URI;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;

/**
 * db-scheduler in the task benchmark. Its arguments are the URL of an empty PostgreSQL database, and how many tasks
 * to drain. It tries several settings on half of them, which also warms the JVM up, and prints the best settings.
 * Then, for each empty line on its stdin, it drains them all and prints the rate.
 */
public class DbSchedulerWorker {
  /** It fetches up to `upper` tasks for each thread, once fewer than `lower` are left. */
  record Settings(int threads, double lower, double upper) {}

  static final List<Settings> CANDIDATES =
      List.of(
          new Settings(10, 1, 4),
          new Settings(20, 4, 20),
          new Settings(50, 0.5, 4),
          new Settings(50, 4, 20),
          new Settings(100, 2, 6),
          new Settings(200, 2, 6));
  static final int MOST_CONNECTIONS = 80;

  static final String TABLE =
      """
      DROP TABLE IF EXISTS scheduled_tasks;
      CREATE TABLE scheduled_tasks (
        task_name TEXT NOT NULL, task_instance TEXT NOT NULL, task_data BYTEA,
        execution_time TIMESTAMPTZ NOT NULL, picked BOOLEAN NOT NULL, picked_by TEXT,
        last_success TIMESTAMPTZ, last_failure TIMESTAMPTZ, consecutive_failures INT,
        last_heartbeat TIMESTAMPTZ, version BIGINT NOT NULL, priority SMALLINT,
        PRIMARY KEY (task_name, task_instance));
      CREATE INDEX ON scheduled_tasks (execution_time);
      CREATE INDEX ON scheduled_tasks (last_heartbeat);
      INSERT INTO scheduled_tasks (task_name, task_instance, execution_time, picked, version)
        SELECT 'remind', md5(seq::text), to_timestamp(seq / 1000.0), false, 1 FROM generate_series(1, %d) AS seq;
      ANALYZE scheduled_tasks
      """;

  public static void main(String[] arguments) throws Exception {
    URI url = URI.create(arguments[0]);
    int tasks = Integer.parseInt(arguments[1]);
    drain(url, CANDIDATES.get(0), tasks / 2);
    Settings best = null;
    double bestRate = 0;
    for (Settings settings : CANDIDATES) {
      double rate = drain(url, settings, tasks / 2);
      if (rate > bestRate) {
        best = settings;
        bestRate = rate;
      }
    }
    System.out.printf("settings %d threads, lock-and-fetch %s to %s%n", best.threads, best.lower, best.upper);
    while (System.in.read() == '\n') {
      System.out.println("rate " + drain(url, best, tasks));
    }
  }

  /** Tasks a second, until the last result has been recorded. */
  static double drain(URI url, Settings settings, int tasks) throws Exception {
    try (HikariDataSource pool = open(url, Math.min(settings.threads + 2, MOST_CONNECTIONS));
        Connection connection = pool.getConnection();
        Statement sql = connection.createStatement()) {
      sql.execute(TABLE.formatted(tasks));
      CountDownLatch left = new CountDownLatch(tasks);
      SchedulerBuilder builder =
          Scheduler.create(pool, Tasks.oneTime("remind").execute((task, context) -> left.countDown()));
      Scheduler scheduler =
          builder
              .threads(settings.threads)
              .pollUsingLockAndFetch(settings.lower, settings.upper)
              .pollingInterval(Duration.ofMillis(100))
              .build();
      long start = System.nanoTime();
      scheduler.start();
      left.await();
      while (hasRows(sql)) {
        Thread.sleep(1);
      }
      double seconds = (System.nanoTime() - start) / 1e9;
      scheduler.stop();
      return tasks / seconds;
    }
  }

  static boolean hasRows(Statement sql) throws SQLException {
    try (ResultSet rows = sql.executeQuery("SELECT 1 FROM scheduled_tasks LIMIT 1")) {
      return rows.next();
    }
  }

  static HikariDataSource open(URI url, int connections) {
    String[] login = url.getUserInfo().split(":", 2);
    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl("jdbc:postgresql://" + url.getHost() + ":" + url.getPort() + url.getPath());
    pool.setUsername(login[0]);
    pool.setPassword(login.length > 1 ? login[1] : "");
    pool.setMaximumPoolSize(connections);
    return pool;
  }
}
