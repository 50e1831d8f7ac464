package example;

import io.hotrow.Hotrow;
import io.hotrow.RateLimit;
import io.hotrow.Room;
import io.hotrow.Worker;
import java.time.Duration;
import java.util.function.Consumer;

/** A sale of limited sneakers, with a waiting room, a rate limit and a reminder to pay. */
public final class Drop {
  record Reminder(String user) {}

  private final Hotrow hotrow;

  public Drop(Hotrow hotrow) {
    this.hotrow = hotrow;
  }

  /** Gives the text for the buyer's page, which calls this again until it has a hold. */
  public String checkOut(String id, String user, int size) {
    Room.Place place = hotrow.room("drop").join(user);
    if (!place.admitted()) {
      return "You are number " + place.position() + ". Reload in " + place.pollAfter().toMillis() + " ms.";
    }
    RateLimit.Decision decision = hotrow.limit("checkout").take(user);
    if (!decision.allowed()) {
      return "Try again in " + decision.retryAfter().toMillis() + " ms.";
    }
    hotrow.pool("sneakers").order(id).user(user).ticket(place.ticket()).take(size).hold(Duration.ofMinutes(10));
    hotrow.job("remind").newTask(id).payload(new Reminder(user)).delay(Duration.ofMinutes(5)).enqueue();
    return "Please pay within ten minutes.";
  }

  /** Sends the reminders until the worker is closed. */
  public Worker sendReminders(Consumer<String> mail) {
    return hotrow.job("remind").work(4, Reminder.class, task -> {
      mail.accept("Dear " + task.payload().user() + ", your order " + task.id() + " is waiting.");
    });
  }
}
