package io.hotrow;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/** Sends each name's calls to one instance, by rendezvous hashing. The clients in all languages choose the same one. */
final class Router {
  /** Names may be without number, as those of locks are. */
  private static final int MOST_RANKINGS = 1024;

  private final List<Instance> instances;
  private final Map<String, List<Instance>> rankings = new ConcurrentHashMap<>();

  Router(List<Instance> instances) {
    this.instances = instances;
  }

  List<Instance> instances() {
    return instances;
  }

  /** The instance with the highest score among those that have not failed lately, or else the one that failed first. */
  Instance choose(String name, long now) {
    if (instances.size() == 1) {
      return instances.get(0);
    }
    if (rankings.size() > MOST_RANKINGS) {
      rankings.clear();
    }
    List<Instance> ranking = rankings.computeIfAbsent(name, this::rank);
    Instance best = ranking.get(0);
    for (Instance instance : ranking) {
      if (instance.avoidedFor(now) < best.avoidedFor(now)) {
        best = instance;
      }
    }
    return best;
  }

  /** What any instance has said about itself, or null if none has ever answered. */
  Info anyInfo() {
    return instances.stream().map(Instance::info).filter(Objects::nonNull).findFirst().orElse(null);
  }

  /** An unsigned number. */
  static long score(String url, String name) {
    try {
      return ByteBuffer.wrap(MessageDigest.getInstance("SHA-256").digest((url + "\n" + name).getBytes(UTF_8))).getLong();
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("Every Java platform has SHA-256", e);
    }
  }

  private List<Instance> rank(String name) {
    Comparator<Instance> byScore = Comparator.comparing(instance -> score(instance.url(), name), Long::compareUnsigned);
    return instances.stream().sorted(byScore.reversed()).toList();
  }
}
