package sluice.internal.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.UUID;

import org.apache.spark.SparkEnv;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockResult;
import org.apache.spark.storage.StorageLevel;
import org.apache.spark.storage.TempLocalBlockId;
import scala.Option;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/**
 * Small texts in Spark's block manager, where any executor of the application finds them, and the
 * driver needs none of Sluice's classes. It is in Java because Scala keeps this private to Spark.
 */
final class Blocks {
  private static final ClassTag<String> TEXT = ClassTag$.MODULE$.apply(String.class);

  private Blocks() {}

  static void put(String name, String text) {
    StorageLevel level = StorageLevel.MEMORY_AND_DISK();
    SparkEnv.get().blockManager().putSingle(id(name), text, level, true, TEXT);
  }

  static Option<String> get(String name) {
    Option<BlockResult> found = SparkEnv.get().blockManager().getRemoteValues(id(name), TEXT);
    return Option.apply(found.isEmpty() ? null : found.get().data().mkString());
  }

  private static BlockId id(String name) {
    return new TempLocalBlockId(UUID.nameUUIDFromBytes(name.getBytes(UTF_8)));
  }
}
