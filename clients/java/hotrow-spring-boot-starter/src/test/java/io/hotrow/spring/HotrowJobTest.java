package io.hotrow.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.hotrow.NotFoundException;
import io.hotrow.Task;
import io.hotrow.spring.job.HotrowJob;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Transactional;

class HotrowJobTest extends ShopTest {
  record Reminder(String user) {}

  static class Handlers {
    private final JdbcTemplate jdbc;

    Handlers(JdbcTemplate jdbc) {
      this.jdbc = jdbc;
    }

    @HotrowJob("remind")
    @Transactional(rollbackFor = IOException.class)
    void remind(Task<List<Reminder>> task) throws IOException {
      String user = task.payload().get(0).user();
      jdbc.update("INSERT INTO note (text) VALUES (?)", task.id() + " " + user + " " + task.attempt());
      if (task.attempt() == 1 || user.equals("nobody")) {
        throw new IOException("The mail server is down");
      }
    }

    @HotrowJob(value = "${sweep.job:sweep}", concurrency = "1")
    void sweep() {
      jdbc.update("INSERT INTO note (text) VALUES ('swept')");
    }
  }

  @Test
  void aTaskRunsIfItsTransactionCommitsAndIsRetriedIfItsMethodThrows() {
    assertThatThrownBy(() -> enqueue("outside", "u5")).hasMessageContaining("inside a transaction");
    transaction.executeWithoutResult(status -> {
      enqueue("undone", "u5");
      status.setRollbackOnly();
    });
    transaction.executeWithoutResult(status -> {
      enqueue("a", "u5");
      enqueue("b", "nobody");
    });
    await().until(() -> state("a").equals("succeeded") && state("b").equals("failed"));
    assertThat(notes()).containsExactly("a u5 2");
    assertThat(hotrow.job("remind").task("b").error()).isEqualTo("java.io.IOException: The mail server is down");
    assertThatThrownBy(() -> state("undone")).isInstanceOf(NotFoundException.class);
  }

  @Test
  void aMethodWithoutParametersGetsTheTicks() {
    hotrow.job("sweep").run();
    await().until(() -> hotrow.job("sweep").runs().stream().anyMatch(run -> run.state().equals("succeeded")));
    assertThat(notes()).containsExactly("swept");
  }

  private void enqueue(String id, String user) {
    hotrow.job("remind").newTask(id).payload(List.of(new Reminder(user))).enqueueInTransaction();
  }

  private String state(String id) {
    return hotrow.job("remind").task(id).state();
  }
}
