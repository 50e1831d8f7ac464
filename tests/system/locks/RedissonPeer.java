import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.redisson.Redisson;
import org.redisson.api.RBucket;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.StringCodec;
import org.redisson.config.Config;

/** Carries out one order from each line of stdin, and prints "answer " and its result. */
public class RedissonPeer {
  static RedissonClient client;

  public static void main(String[] arguments) throws Exception {
    Config config = new Config().setThreads(2).setNettyThreads(2);
    if (arguments[0].equals("cluster")) {
      config.useClusterServers().addNodeAddress(arguments[1])
          .setMasterConnectionMinimumIdleSize(1).setSlaveConnectionMinimumIdleSize(1).setTimeout(30_000);
    } else {
      config.useSingleServer().setAddress(arguments[1]).setConnectionMinimumIdleSize(1).setTimeout(30_000);
    }
    client = Redisson.create(config);
    BufferedReader orders = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
    for (String line; (line = orders.readLine()) != null; ) {
      System.out.println("answer " + carryOut(line.split("\t")));
    }
    System.exit(0);
  }

  static Object carryOut(String[] words) throws Exception {
    RLock lock = lockOf(words[1], words[2]);
    switch (words[0]) {
      case "lock": return lock.tryLock(Long.parseLong(words[3]), TimeUnit.MILLISECONDS);
      case "unlock": lock.unlock(); return true;
      case "token": return lock.getClass().getMethod("getToken").invoke(lock);
      default: return increment(lock, words[3], Integer.parseInt(words[4]), Integer.parseInt(words[5]));
    }
  }

  static RLock lockOf(String kind, String name) throws Exception {
    switch (kind) {
      case "read": return client.getReadWriteLock(name).readLock();
      case "write": return client.getReadWriteLock(name).writeLock();
      // By reflection, since 3.17.1 lacks it.
      case "fenced": return (RLock) RedissonClient.class.getMethod("getFencedLock", String.class).invoke(client, name);
      default: return client.getLock(name);
    }
  }

  static boolean increment(RLock lock, String key, int threadCount, int times) throws InterruptedException {
    RBucket<String> value = client.getBucket(key, StringCodec.INSTANCE);
    List<Thread> threads = new ArrayList<>();
    for (int i = 0; i < threadCount; i++) {
      threads.add(new Thread(() -> {
        for (int n = 0; n < times; n++) {
          lock.lock();
          value.set(String.valueOf(Long.parseLong(value.get()) + 1));
          lock.unlock();
        }
      }));
      threads.get(i).start();
    }
    for (Thread thread : threads) thread.join();
    return true;
  }
}
