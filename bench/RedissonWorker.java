import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.redisson.Redisson;
import org.redisson.api.RBlockingQueue;
import org.redisson.api.RLock;
import org.redisson.api.RPermitExpirableSemaphore;
import org.redisson.api.RRateLimiter;
import org.redisson.api.RSemaphore;
import org.redisson.api.RateType;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.StringCodec;
import org.redisson.config.Config;

/** Redisson, with its default settings, as a worker of the lock benchmark. lock_worker.hpp has the orders. */
public class RedissonWorker {
  static final int PERMITS = 8;

  static RedissonClient client;
  static String space;
  static RBlockingQueue<String> reports;

  public static void main(String[] arguments) throws Exception {
    Config config = new Config();
    config.useSingleServer().setAddress(arguments[0]);
    client = Redisson.create(config);
    space = arguments[1];
    reports = client.getBlockingQueue(space + "reports", StringCodec.INSTANCE);
    RBlockingQueue<String> orders = client.getBlockingQueue(space + "orders", StringCodec.INSTANCE);
    reports.add("ready");
    while (true) {
      String[] words = orders.take().split(" ");
      int count = Integer.parseInt(words[1]);
      long ms = Long.parseLong(words[2]);
      if (words[0].equals("keep")) {
        keep(count, ms);
      } else {
        contend(taker(words[4]), count, ms, Long.parseLong(words[3]));
      }
    }
  }

  /** Each call takes the object once, and returns what gives it back. */
  static Callable<Runnable> taker(String what) {
    String name = space + what;
    switch (what) {
      case "lock":
        RLock lock = client.getLock(name);
        return () -> {
          lock.lock();
          return lock::unlock;
        };
      case "semaphore":
        RPermitExpirableSemaphore leased = client.getPermitExpirableSemaphore(name);
        leased.trySetPermits(PERMITS);
        return () -> {
          String permit = leased.acquire(30, TimeUnit.SECONDS);
          return () -> leased.release(permit);
        };
      case "bare-semaphore":
        RSemaphore bare = client.getSemaphore(name);
        bare.trySetPermits(PERMITS);
        return () -> {
          bare.acquire();
          return bare::release;
        };
      default:
        RRateLimiter limiter = client.getRateLimiter(name);
        limiter.trySetRate(RateType.OVERALL, what.equals("wide-limit") ? 1_000_000_000 : 1000, Duration.ofSeconds(1));
        return () -> {
          limiter.tryAcquire();
          return () -> {};
        };
    }
  }

  static void contend(Callable<Runnable> take, int contenders, long ms, long holdMs) throws Exception {
    long end = System.nanoTime() + ms * 1_000_000;
    Callable<StringBuilder> contender = () -> {
      StringBuilder waits = new StringBuilder();
      for (long asked; (asked = System.nanoTime()) < end; ) {
        Runnable giveBack = take.call();
        waits.append((System.nanoTime() - asked) / 1000).append(' ');
        if (holdMs > 0) LockSupport.parkNanos(holdMs * 1_000_000);
        giveBack.run();
      }
      return waits;
    };
    ExecutorService threads = Executors.newCachedThreadPool();
    List<Future<StringBuilder>> running = new ArrayList<>();
    for (int i = 0; i < contenders; i++) running.add(threads.submit(contender));
    StringBuilder all = new StringBuilder();
    for (Future<StringBuilder> waits : running) all.append(waits.get());
    threads.shutdown();
    reports.add(all.toString());
  }

  static void keep(int leases, long ms) throws Exception {
    for (int i = 0; i < leases; i++) client.getLock(space + i).lock();
    reports.add("held");
    long before = cpuMicroseconds();
    Thread.sleep(ms);
    reports.add(String.valueOf(cpuMicroseconds() - before));
    // With this many, unlock() has been seen to throw because the lock was no longer held.
    for (int i = 0; i < leases; i++) client.getLock(space + i).forceUnlock();
    reports.add("released");
  }

  static long cpuMicroseconds() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos() / 1000;
  }
}
