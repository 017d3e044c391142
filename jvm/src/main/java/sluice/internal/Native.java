package sluice.internal;

import java.nio.ByteBuffer;

/**
 * The whole JNI surface. Byte arrays hold FlatBuffers from native/schema. A
 * bad argument or a closed handle throws IllegalStateException, and a certificate or a key that
 * cannot be used IllegalArgumentException.
 */
public final class Native {
  private Native() {}

  /** Takes a StreamConfig. Handles are never reused. */
  public static native long open(byte[] config);

  /**
   * Lends a buffer for the next batch, whose first {@code keep} bytes are those of the one lent
   * before. It is the JVM's until the next lend, submit or close.
   */
  public static native ByteBuffer lend(long stream, int capacity, int keep);

  public static native long address(ByteBuffer lent);

  /** Takes back the lent buffer, with the Batch in {@code message} from {@code from} on. */
  public static native void submit(long stream, byte[] message, int from);

  /** Waits for a Step that has something to do, and returns it in {@code spare} if it fits. */
  public static native byte[] next(long stream, boolean hasInput, int waitMillis, byte[] spare);

  /** Waits until {@code next} may have something new for one of these streams. */
  public static native void awaitAny(long[] streams, int waitMillis);

  /** What the stream has learned about its model, as text. */
  public static native byte[] describe(long stream);

  /** Each status and then how many replies had it so far. The status 0 stands for no reply. */
  public static native long[] statuses(long stream);

  /** Stops all sending and wakes a waiter. Any thread may call it at any time. */
  public static native void cancel(long stream);

  /** Some executor has just had an answer for the stream's scorer, so its service is not down. */
  public static native void noteJobAdvance(long stream, long largestAnswer, long slowestAnswerNanos);

  /** Frees the stream and every buffer that it lent. */
  public static native void close(long stream);

  /** The id of the stream's pool, which outlasts the stream. */
  public static native long serviceOf(long stream);

  /** Returns a LeaseUse, read after every earlier lease has come into force. */
  public static native byte[] leaseUse(long service);

  /** Takes a LeaseGrant, which replaces the pool's share of a job's limits. */
  public static native void lease(long service, byte[] grant);

  /** Waits for a server to refuse the stream's current credentials. If one has, renew must follow. */
  public static native boolean awaitRefusal(long stream, int waitMillis);

  /** Takes the stream's Credentials, changed or not. */
  public static native void renew(long stream, byte[] credentials);

  /** Takes a Post, and blocks until it can return a PostResult. */
  public static native byte[] post(byte[] request);

  /** Returns a Log, or null when nothing was logged. */
  public static native byte[] drainLog();

  public static native byte[] gauges();

  public static native void shutdown(int deadlineMillis);
}
