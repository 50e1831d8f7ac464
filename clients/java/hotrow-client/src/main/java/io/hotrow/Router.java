package io.hotrow;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;

/** Sends each name's calls to one instance, by rendezvous hashing. The clients in all languages choose the same one. */
record Router(List<Instance> instances) {
  /** The instance with the highest score among those that have not failed lately, or else the one that failed first. */
  Instance choose(String name, long now) {
    if (instances.size() == 1) {
      return instances.get(0);
    }
    Comparator<Instance> byScore = Comparator.comparing(instance -> score(instance.url(), name), Long::compareUnsigned);
    return Collections.min(instances,
        Comparator.<Instance>comparingLong(instance -> instance.avoidedFor(now)).thenComparing(byScore.reversed()));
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
}
